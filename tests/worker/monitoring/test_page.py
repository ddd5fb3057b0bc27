import re

import pytest

from tests.support import wait_until
from tests.worker.browser import emulate
from tests.worker.monitoring.served import Served
from worker.monitoring.server import serve

HTML_LABEL = '<img src=x onerror="window.ran=1">'
HTML_TWEET = "lovely <script>window.ran=1</script> <b id=bold>staff</b>"


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def count_of(browser, selector):
    return len(browser.find_elements("css selector", selector))


def open_page(browser, served, state):
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get(served.url)
    wait_until(lambda: text_of(browser, "#state") == state, seconds=30)


def test_the_page_follows_a_worker_from_empty_to_drifting(browser, served):
    open_page(browser, served, "Waiting for labels")
    assert not re.search("NaN|undefined|null", text_of(browser, "body"))

    served.teach(2_000)
    served.teach(200, labels=("bad", "good"))
    served.classify(["lovely"] * 3 + ["awful"])
    wait_until(lambda: "75.0%" in text_of(browser, "#mix"))

    assert text_of(browser, "#state") == "Drift"
    assert "2,001" in text_of(browser, "#banner")
    assert text_of(browser, "#tiles .figure") == "80.0%"
    assert text_of(browser, "#confusion tbody").split()[:3] == ["good", "400", "100"]
    assert (count_of(browser, "#scores path"), count_of(browser, "#scores rect.alarm")) == (3, 1)
    assert browser.get_log("browser") == []


def test_html_in_labels_slices_and_tweets_stays_text(browser, served):
    served.teach(400, labels=(HTML_LABEL, "__proto__"), group=HTML_LABEL)
    served.classify(["lovely", "awful"])
    open_page(browser, served, "Steady")
    browser.find_element("id", "tweet").send_keys(HTML_TWEET)
    wait_until(lambda: "staff" in text_of(browser, "#explanation"))

    for panel in ("#confusion", "#mix", "#slices", "#explanation"):
        assert HTML_LABEL in text_of(browser, panel)
    assert "NaN" not in text_of(browser, "body")
    assert count_of(browser, "main img, main script, #bold") == 0
    assert browser.execute_script("return window.ran") is None
    assert browser.get_log("browser") == []
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert {entry["name"].startswith(served.url) for entry in loaded} == {True}


def test_the_policy_forbids_markup_from_strings(browser, served):
    open_page(browser, served, "Waiting for labels")
    attempt = "try { document.body.innerHTML = '<b>' } catch (error) { return error.message }"
    assert "TrustedHTML" in browser.execute_script(attempt)


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_text_is_readable_in_light_and_dark(browser, served, scheme, is_dark):
    def luminance(selector, name):
        colour = browser.find_element("css selector", selector).value_of_css_property(name)
        channels = (
            ((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour)
        )
        return sum(weight * next(channels) for weight in (0.2126, 0.7152, 0.0722))

    emulate(browser, scheme=scheme)
    open_page(browser, served, "Waiting for labels")
    card = luminance("section", "background-color")
    assert (card < 0.1) == is_dark
    for selector in ("h2", "h2 small", "a"):
        darker, lighter = sorted([card, luminance(selector, "color")])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5  # WCAG's level AA.


def test_the_page_says_when_the_worker_has_gone(browser):
    served = Served()
    with serve("127.0.0.1:0", served.monitor) as served.url:
        open_page(browser, served, "Waiting for labels")
    wait_until(lambda: "does not answer" in text_of(browser, "#state"))
