import pytest

from model_store.errors import TallybirdError
from model_store.text.lexicon import load_lexicon
from tests.model_store.samples import accuracy, topic_stream, trained


def test_vader_comes_from_its_package():
    vader = load_lexicon("vader")
    assert vader["great"] > 0 > vader["awful"]


def test_a_file_holds_weights_or_bare_keywords(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("\ufeffgood 2\nbad,-1.5\n\nflood\nmeh\t-0.5\t0.3\n:-( -2\n")
    expected = {"good": 2, "bad": -1.5, "flood": 1, "meh": -0.5, ":-(": -2}
    assert load_lexicon(str(path)) == expected


@pytest.mark.parametrize("line", ["two words", "big 1e99", "odd 1.2.3"])
def test_a_bad_line_is_named(tmp_path, line):
    path = tmp_path / "words.txt"
    path.write_text(f"fine 1\n{line}\n")
    with pytest.raises(TallybirdError, match="line 2"):
        load_lexicon(str(path))


def test_a_missing_file_is_named():
    with pytest.raises(TallybirdError, match=r"nowhere\.txt"):
        load_lexicon("nowhere.txt")


@pytest.mark.parametrize("preset", ["standard", "plain"])
def test_lexicon_words_that_were_never_learned_still_count(preset):
    once_each = [text.split()[0] + str(n) for n, (text, _) in enumerate(topic_stream(200))]
    lexicon = {word: (-1.0, 1.0)[n % 2] for n, word in enumerate(once_each)}
    pairs = [(word, "pos" if weight > 0 else "neg") for word, weight in lexicon.items()]
    unseen = [("zzz", "pos"), ("yyy", "neg")]
    model = trained(pairs, preset, lexicon=lexicon | {"zzz": 1.0, "yyy": -1.0}, negation=True)
    assert accuracy(model, [*unseen, ("not zzz", "neg")]) == 1
