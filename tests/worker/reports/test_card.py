from html.parser import HTMLParser

import numpy as np
import pytest

from model_store.data import Examples
from model_store.evaluation.audit import Probe, audit
from model_store.evaluation.evaluator import evaluate
from model_store.evaluation.probes import built_in_probes
from tests.worker.browser import (
    check_keyboard_reaches_everything,
    cut_off,
    emulate,
    faint,
    long_names,
    scrolling_boxes,
)
from worker.reports.card.page import Sources, render_card

A4_PIXELS = 718


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.extend(attrs)

    def handle_data(self, data):
        self.texts.append(data)


def card_with(trained, word):
    """A card with `word` in every place that a user's text can reach."""
    model = trained({"good": word, "bad": "neg"}, label_map={f"{word} old": word})
    rows = Examples(
        ["good", "bad", "bad", "bad"], [word, "neg", "neg", f"{word}2"], groups=[word] * 4
    )
    probes = [Probe(f"{text} {word}", word, word, f"{word} {text}") for text in ("good", "bad")]
    return Page(
        render_card(
            model, evaluate(model, [rows]), audit(model, probes), Sources(word, word, word), 0.9
        )
    )


def test_markup_in_users_text_stays_text(trained):
    markup = '"></td></style><script>alert(1)</script><img src=x>&amp;'
    marked, harmless = card_with(trained, markup), card_with(trained, "harmless")

    assert marked.tags == harmless.tags
    assert markup in marked.texts


def test_the_card_holds_the_scores_and_plots_and_asks_for_nothing_outside(trained):
    page = card_with(trained, "pos")

    sections = {"Scores", "Confusion", "Reliability", "Groups", "Bias audit"}
    assert sections | {"75.0%", "majority class: 50.0%"} <= set(page.texts)
    assert "circle" in page.tags
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]


def test_among_a_thousand_groups_only_the_truly_weak_one_is_marked_and_comes_first(trained):
    random = np.random.default_rng(0)
    groups = [f"shop {number}" for number in range(1000) for _ in range(30)]
    is_right = random.random(len(groups)) < np.where(np.array(groups) == "shop 617", 0.2, 0.8)
    model = trained({"good": "pos", "bad": "neg"})
    rows = Examples(
        ["good"] * len(groups), np.where(is_right, "pos", "neg").tolist(), groups=groups
    )
    evaluation = evaluate(model, [rows])
    page = Page(render_card(model, evaluation, [], Sources("", "", "branch", 12), 0.9))

    assert evaluation.weak_groups() == ["shop 617"]
    assert page.tags.count("mark") == 1
    assert next(text for text in page.texts if text.startswith("shop")) == "shop 617"
    assert {"branch", "Rows left out, as unlabelled or unreadable: 12."} <= set(page.texts)


def card_of(trained, names):
    """With a mistake for every class, many groups and one very long group name."""
    words = [f"word{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(len(names))]
    model = trained(
        {
            f"{word} " * 3 + "deaf " * (word == words[0]): name
            for word, name in zip(words, names, strict=True)
        }
    )
    texts, labels = words * 1200 + words, names * 1200 + names[1:] + names[:1]
    groups = [f"shop {number % 60}" if number % 60 else "x" * 200 for number in range(len(texts))]
    evaluation = evaluate(model, [Examples(texts, labels, groups=groups)])
    findings = audit(model, built_in_probes())
    return render_card(model, evaluation, findings, Sources("test.csv", "ours", "branch"), 0.9)


@pytest.mark.parametrize("classes", [5, 12, 40])
def test_every_class_and_figure_shows_on_a_phone_a_desktop_and_paper(
    browser, trained, tmp_path, classes
):
    names = long_names(classes)
    (tmp_path / "card.html").write_text(card_of(trained, names), encoding="utf-8")
    for view in [(390, "light"), (700, "light"), (1280, "dark"), (A4_PIXELS, "dark", "print")]:
        emulate(browser, *view)
        browser.get((tmp_path / "card.html").as_uri())

        assert cut_off(browser) == faint(browser) == []
        for title in ("Scores", "Confusion", "Precision and coverage"):
            shown = browser.find_element("xpath", f"//section[h2='{title}']/table").get_property(
                "innerText"
            )
            assert all(name in shown for name in names)
        assert len(scrolling_boxes(browser)) == ("print" not in view)
        check_keyboard_reaches_everything(browser)
    arabic = browser.find_elements("xpath", f"//body//*[text()='{names[-1]}']")
    assert {each.value_of_css_property("direction") for each in arabic} == {"rtl"}
