"""Build the page as a tree, so that a string can only ever become text."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

Content = Element | str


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


def table(header: Iterable[str], rows: Iterable[Iterable[Content]], kind: str = "") -> Element:
    """The first cell of each row heads it. A cell that is already a `td` is taken as it is."""
    head = tag("tr", *(tag("th", title, scope="col") for title in header))
    body = [
        tag("tr", tag("th", first, scope="row"), *map(as_cell, others)) for first, *others in rows
    ]
    grid = tag("table", tag("thead", head), tag("tbody", *body), class_=kind)
    return tag("div", grid, class_="scrolls")


def as_cell(content: Content) -> Element:
    return content if isinstance(content, Element) and content.tag == "td" else tag("td", content)


def shaded(text: str, strength: float, colour: str) -> Element:
    """A cell tinted with one of the style sheet's colours, from 0 (not at all) to 1."""
    percent = round(55 * min(strength, 1))
    tint = f"color-mix(in srgb, var(--{colour}) {percent}%, transparent)"
    return tag("td", text, style=f"background: {tint}")


def section(title: str, lead: str, *content: Content) -> Element:
    return tag("section", tag("h2", title), tag("p", lead, class_="lead"), *content)
