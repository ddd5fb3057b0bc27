import json
from pathlib import Path

import pytest
from scipy.special import softmax


def test_inspect_describes_the_newest_snapshot_and_lists_the_older(tallybird):
    Path("more.csv").write_text("text,label\nso so,meh\n")
    tallybird("learn", "train.csv", "--preset", "plain")
    tallybird("learn", "more.csv")
    newest = tallybird("inspect", "--json", "--words", "1").json
    oldest = tallybird("inspect", "--json", "--store", newest["snapshots"][-1]["path"]).json

    assert (newest["version"], newest["classes"]) == (5, ["pos", "neg", "meh"])
    assert newest["telling_words"] == {"pos": ["lovely"], "neg": ["empty"], "meh": ["so"]}
    assert oldest["version"] == 4
    assert newest["digest"] in tallybird("inspect").out


def test_an_explanation_adds_up_to_what_classify_serves(tallybird):
    text = "not a lovely queue"
    Path("one.csv").write_text(f"text\n{text}\n")
    tallybird("learn", "train.csv")
    served = tallybird("classify", "one.csv").json["probabilities"]
    why = tallybird("explain", text, "--json").json

    sums = [why["base"][c] + sum(word["scores"][c] for word in why["words"]) for c in served]
    assert list(softmax(sums)) == pytest.approx(list(served.values()), abs=1e-3)
    assert "queue" in tallybird("explain", text).out


def test_generate_depends_on_its_seed(tallybird):
    tallybird("learn", "train.csv")
    first, again, other = (tallybird("generate", "--seed", seed).out for seed in (1, 1, 2))

    assert first == again != other
    assert len(tallybird("generate", "--sentences", "5", "--json").json["pos"]) == 5


@pytest.mark.parametrize(
    "arguments",
    [["inspect"], ["generate"], ["explain", "odd \x1b[2J"], ["evaluate", "odd.jsonl", "--by", "g"]],
)
def test_users_text_is_never_read_as_markup_or_escapes(tallybird, arguments):
    label = "[/bold]:smile:\x1b[2J"
    Path("odd.jsonl").write_text(json.dumps({"text": "odd \x1b[2J", "label": label, "g": label}))
    tallybird("learn", "odd.jsonl", "train.csv")
    shown = tallybird(*arguments).out

    assert "[/bold]:smile:\\x1b[2J" in shown
    assert "\x1b" not in shown
