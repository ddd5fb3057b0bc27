"""Build the page as a tree, so that a string can only ever become text."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

Content = Element | str

WIDEST_MATRIX = 6
"""The most classes that fit side by side on a phone. More are listed, so that none is cut off."""


def tag(name: str, /, *children: Content, **attributes: object) -> Element:
    """`class_` and `text_anchor` stand for the attributes `class` and `text-anchor`."""
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def named(text: Content) -> Content:
    """A user's text, which runs in its own direction and leaves its neighbours' alone."""
    return tag("bdi", text) if isinstance(text, str) else text


def in_a_row(names: Iterable[str]) -> list[Content]:
    return [part for name in names for part in (", ", named(name))][1:]


def numbered(number: int, name: str) -> Element:
    return tag("span", tag("span", str(number), class_="number"), " ", named(name))


def listed(pairs: Iterable[tuple[str, str]]) -> Element:
    """A cell of names, each with a figure, that takes as many lines as it needs."""
    items = [tag("li", named(name), " ", tag("b", figure)) for name, figure in pairs]
    return tag("td", tag("ul", *items) if items else "none", class_="words")


def table(header: Sequence[Content], rows: Iterable[Iterable[Content]], kind: str = "") -> Element:
    """The first cell of each row heads it. A cell that is already a `td` is taken as it is."""
    head = tag("tr", *(tag("th", title, scope="col") for title in header))
    body = [
        tag("tr", tag("th", named(first), scope="row"), *map(as_cell, others))
        for first, *others in rows
    ]
    columns = f"--columns: {len(header) - 1}"
    return tag("table", tag("thead", head), tag("tbody", *body), class_=kind, style=columns)


def as_cell(content: Content) -> Element:
    return content if isinstance(content, Element) and content.tag == "td" else tag("td", content)


def tint(strength: float, colour: str, deepest: int = 55) -> str:
    """One of the style sheet's colours, from 0 (not at all) to 1."""
    return f"color-mix(in srgb, var(--{colour}) {round(deepest * min(strength, 1))}%, transparent)"


def shaded(text: str, strength: float, colour: str) -> Element:
    return tag("td", text, style=f"background: {tint(strength, colour)}")


def section(title: str, lead: Content, *content: Content) -> Element:
    return tag("section", tag("h2", title), tag("p", lead, class_="lead"), *content)
