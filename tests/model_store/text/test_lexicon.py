import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store import Classifier
from model_store.errors import TallybirdError
from model_store.text.lexicon import load_lexicon
from tests.model_store.samples import accuracy, new_model, seeded, topic_stream, trained


def test_vader_comes_from_its_package():
    vader = load_lexicon("vader")
    assert vader["great"] > 0 > vader["awful"]


def test_a_file_holds_weights_or_bare_keywords(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("\ufeffgood 2\nbad,-1.5\n\nflood\nmeh\t-0.5\t0.3\n:-( -2\n")
    expected = {"good": 2, "bad": -1.5, "flood": 1, "meh": -0.5, ":-(": -2}
    assert load_lexicon(str(path)) == expected


def test_a_spreadsheet_may_write_decimal_commas_and_empty_cells(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("thanks;0,8\nugh\t-1,5\nbad,-2,\nflood;;\n")
    assert load_lexicon(str(path)) == {"thanks": 0.8, "ugh": -1.5, "bad": -2, "flood": 1}


def test_entries_that_can_never_match_are_named(tmp_path, caplog):
    path = tmp_path / "words.txt"
    path.write_text("good\nwell-known\n")
    Classifier(lexicon=path).fit(["good"], ["label"])
    assert "ignored: 'well-known'" in caplog.text
    path.write_text("well-known\n")
    with pytest.raises(TallybirdError, match=r"no entry .*'well-known'"):
        Classifier(lexicon=path).fit(["good"], ["label"])


def weights_in(text, lexicon):
    reader = new_model(lexicon=lexicon).vectoriser
    return reader.read(reader.tokenise([text])).valences


def test_an_entry_matches_without_its_invisible_marks():
    assert weights_in("I ❤ أحمد", {"❤\ufe0f": 2, "أَحْمَد": 1}).tolist() == [0, 1, 0.5]


@seeded
@given(st.text("不好很吃 a", max_size=12))
def test_unspaced_entries_match_anywhere_and_the_longest_wins(text):
    lexicon = {"不好吃很": 8, "不好": -4, "好吃": 2, "好": 1}
    expected = sum(lexicon[word] for word in re.findall("|".join(lexicon), text)) / 8
    assert weights_in(text, lexicon).sum() == expected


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
