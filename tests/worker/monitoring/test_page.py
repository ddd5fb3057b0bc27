import re

import pytest

from model_store.data import Examples
from tests.support import wait_until
from tests.worker.browser import (
    check_keyboard_reaches_everything,
    cut_off,
    emulate,
    faint,
    long_names,
    scrolling_boxes,
)
from tests.worker.monitoring.served import Served
from worker.monitoring.monitor import WaitingVerdicts
from worker.monitoring.server import serve
from worker.monitoring.trouble import Reason

HTML_LABEL = '<img src=x onerror="window.ran=1">'
HTML_TWEET = "lovely <script>window.ran=1</script> <b id=bold>staff</b>"


def text_of(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).innerText", selector)


def count_of(browser, selector):
    return len(browser.find_elements("css selector", selector))


def open_page(browser, served, state):
    emulate(browser)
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
    assert text_of(browser, "#confusion tbody").split()[:4] == ["1", "good", "400", "100"]
    assert (count_of(browser, "#scores path"), count_of(browser, "#scores rect.alarm")) == (3, 1)
    assert browser.get_log("browser") == []


def test_html_in_labels_slices_and_tweets_stays_text(browser, served):
    served.teach(400, labels=(HTML_LABEL, "__proto__"), group=HTML_LABEL)
    served.classify(["lovely", "awful"])
    open_page(browser, served, "Steady")
    browser.find_element("id", "tweet").send_keys(HTML_TWEET)
    wait_until(lambda: "staff" in text_of(browser, "#explanation"))

    for panel in ("#classes", "#confusion", "#mix", "#slices", "#explanation"):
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


def check_readable(browser, widths=(390, 820, 1280)):
    for width in widths:
        for scheme in ("light", "dark"):
            emulate(browser, width, scheme)
            # The charts are drawn to size at each refresh.
            wait_until(lambda: not cut_off(browser), seconds=30)
            assert faint(browser) == []


def explanation_of(browser, tweet, expected):
    typing = "const box = document.getElementById('tweet'); box.value = arguments[0];"
    browser.execute_script(typing + "box.dispatchEvent(new Event('input'))", tweet)
    wait_until(lambda: expected in text_of(browser, "#explanation"), seconds=30)
    return [each.text for each in browser.find_elements("css selector", ".word bdi")]


def swap_two_small_classes(served, names):
    """Each class has a word of its own, and a dozen are larger than the last two."""
    words = [f"word{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(len(names))]
    *others, one, another = range(len(names))
    turn = others + others[:12] * 3 + [one, another] * 3
    picks = turn * (4000 // len(turn))
    served.learn([words[n] for n in picks], [names[n] for n in picks], [names[n] for n in picks])
    swapped = [*names[:-2], names[-1], names[-2]]
    picks = turn * (900 // len(turn))
    served.learn([words[n] for n in picks], [swapped[n] for n in picks])
    served.classify(words)


@pytest.mark.parametrize("classes", [5, 12, 40])
def test_every_class_can_be_reached_and_the_swapped_ones_are_named(browser, served, classes):
    names = long_names(classes)
    swap_two_small_classes(served, names)
    open_page(browser, served, "Drift")
    explanation_of(browser, "wordaa", names[0])

    assert {name for name in names if name in text_of(browser, "#banner")} == set(names[-2:])
    listed = [
        each.get_property("innerText")
        for each in browser.find_elements("css selector", "#classes tbody th")
    ]
    assert (set(listed[:2]), sorted(listed)) == (set(names[-2:]), sorted(names))
    assert all(name in text_of(browser, "#mix") for name in names)
    assert "Raised at version" in text_of(browser, "#alarms")
    for width in (390, 820, 1280):
        check_readable(browser, [width])
        assert scrolling_boxes(browser) or classes < 40
        check_keyboard_reaches_everything(browser)


def test_a_new_worker_says_what_it_reads_and_how_to_feed_it(browser, served):
    served.classify(["early"] * 300)
    open_page(browser, served, "Waiting for labels")

    assert "tallybird send FILE --topic tweets" in text_of(browser, "#banner")
    assert "300" in text_of(browser, "#mix")
    assert not browser.find_element("id", "labelling").is_displayed()
    check_readable(browser, [390])


def test_trouble_and_dead_letters_are_not_steady(browser, served):
    served.teach(400)
    served.monitor.troubled(Reason.KAFKA_UNREACHABLE, "no broker answers at <b>kafka:9092</b>")
    open_page(browser, served, "Kafka is unreachable")
    assert "<b>kafka:9092</b>" in text_of(browser, "#banner")

    served.monitor.recovered()
    served.commit(dead_letters=1000)
    wait_until(lambda: text_of(browser, "#state") == "Dead letters")
    assert "tallybird.dead-letters" in text_of(browser, "#banner")
    check_readable(browser, [1280])


def test_the_labelling_loop_shows_served_accuracy_with_its_interval(browser, served):
    served.teach(400)
    texts = [f"lovely {number}" for number in range(200)]
    said, reviews = ["good"] * 70 + ["bad"] * 130, ["audit"] * 100 + ["unsure"] * 100
    served.model.learn(Examples(texts, ["good"] * 200, texts, served=said, reviews=reviews))
    served.monitor.settled({"joined": 200})
    served.monitor.waiting(WaitingVerdicts(3, 40, "the output topic cannot be read"))
    open_page(browser, served, "Verdicts wait")

    shown = text_of(browser, "#labelling")
    assert "70.0% (60.4% to 78.1%), from 100 audited" in shown
    assert re.search(r"35.0% .* all 200 verdicts", shown)
    assert re.search(r"joined to their tweet\s200", shown)
    assert "cannot be read" in text_of(browser, "#banner")
    check_readable(browser, [390])


def test_blank_scores_after_a_promotion_are_explained(browser, served):
    served.teach(400)
    previous, served.model = served.model, served.model.with_settings(served.model.settings)
    served.model.succeed(previous)
    open_page(browser, served, "Steady")

    assert "promot" in text_of(browser, "#tiles")
    assert "promoted or restored" in text_of(browser, "#classes")


def test_the_tweet_box_never_shows_an_old_answer(browser, served):
    open_page(browser, served, "Waiting for labels")
    explanation_of(browser, "lovely", "nothing learned yet")
    served.teach(10)
    wait_until(lambda: "For good" in text_of(browser, "#explanation"))

    with served.lock:
        explanation_of(browser, "awful", "")
        assert "good" not in text_of(browser, "#explanation")
    wait_until(lambda: "For bad" in text_of(browser, "#explanation"))
    assert "none of these" not in text_of(browser, "#explanation")
    words = explanation_of(browser, "ไม่ชอบอาหาร 🇹🇭🇬🇧 Hi 👨‍👩‍👧", "none of these words")
    assert words == ["ไม่", "ชอบ", "อาหาร", "🇹🇭", "🇬🇧", "hi", "👨‍👩‍👧"]


def test_the_page_says_since_when_the_worker_has_gone_and_stays_readable(browser):
    served = Served()
    served.teach(400)
    with serve("127.0.0.1:0", served.monitor) as served.url:
        open_page(browser, served, "Steady")
        explanation_of(browser, "lovely", "For good")
    wait_until(lambda: "does not answer" in text_of(browser, "#state"))

    assert re.search(r"from \d+:\d\d:\d\d.* s ago", text_of(browser, "#banner"))
    wait_until(lambda: "does not answer" in text_of(browser, "#explanation"))
    check_readable(browser, [1280])
