from html.parser import HTMLParser

from model_store.data import Examples
from model_store.evaluation.audit import Probe, audit
from model_store.evaluation.evaluator import evaluate
from worker.reports.card.page import render_card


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
    return Page(render_card(model, evaluate(model, [rows]), word, audit(model, probes), word))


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
