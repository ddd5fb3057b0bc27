"""Tables whose header is missing or out of place."""

import itertools

import pytest

from model_store.errors import TallybirdError

TEXTS = {
    "plain": ["on time", "kind driver", "no seat", "cold"],
    "even commas": ["yes, yes, yes", "good, warm, dry", "no, no, no", "wet, cold, late"],
    "one wide": ["on time", "kind driver", "wet, cold, late, slow", "no seat"],
    "quotes": ['"on time', "kind driver", '"no" seat', "1,000 stops"],
}
LABELS = ["pos", "pos", "neg", "neg"]


def quoted(text, separator):
    needs_quotes = separator != "\t" and (separator in text or '"' in text)
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("separator", "\t,;|")
def test_with_no_header_the_separator_is_the_one_that_most_lines_agree_on(read, kind, separator):
    for rows in itertools.permutations(map(list, zip(TEXTS[kind], LABELS, strict=True))):
        for step, (text_field, label_field) in [(1, "12"), (-1, "21")]:
            lines = [
                separator.join([quoted(text, separator), label][::step]) for text, label in rows
            ]
            found, bad = read("\n".join(lines), text_field=text_field, label_field=label_field)
            assert ([row[1:] for row in found], bad) == (list(rows), [])


def test_one_wide_row_is_blamed_and_not_the_others(read):
    rows, [bad] = read("b,late, as ever\na,kind\nb,slow\n", text_field="2", label_field="1")
    assert ([row[1] for row in rows], bad.row) == (["kind", "slow"], 1)


def test_texts_are_not_cut_at_their_commas_however_many_have_one(read):
    with pytest.raises(TallybirdError, match="most rows do not fit"):
        read("a,late, as ever\nb,kind\na,wet, too\n", text_field="2", label_field="1")
    rows, _ = read("late, as ever\nwet, too\n", need_labels=False, text_field="1")
    assert [row[1] for row in rows] == ["late, as ever", "wet, too"]


@pytest.mark.parametrize(("header", "at"), [("v1,v2", 0), ("Class,SMS", 0), ("label,text", 70)])
def test_a_header_is_not_learned_when_columns_go_by_number(read, header, at):
    lines = ["ham,see you", "spam,win now"] * 40
    lines.insert(at, header)
    rows, _ = read("\n".join(lines), text_field="2", label_field="1")
    assert [row[2] for row in rows] == ["ham", "spam"] * 40


@pytest.mark.parametrize("at", range(5))
def test_rows_that_a_sort_moved_above_the_header_are_read(read, at):
    lines = [f"{label},{text}" for label, text in zip(LABELS, TEXTS["plain"], strict=True)]
    lines.insert(at, "label,text")
    rows, bad = read("\n".join(lines))
    assert [row[1] for row in rows] == TEXTS["plain"]
    assert [row.line for row in bad] == [at + 1] * bool(at)


def test_a_title_as_wide_as_the_table_is_still_a_title_and_is_mentioned(read, caplog):
    rows, bad = read("Report,\nCreated,2024\nBy,Ann\ntext,label\na,x\nb,x\n")
    assert ([row[1] for row in rows], bad) == (["a", "b"], [])
    assert "line 2 is taken for a title" in caplog.text
