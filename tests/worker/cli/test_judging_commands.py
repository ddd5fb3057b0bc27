import json
from pathlib import Path

import pytest
from sklearn.metrics import classification_report

from benchmarks.datasets import load
from tests.support import shared


def test_evaluate_scores_what_classify_answers(tallybird):
    test = shared("data/airline/test.jsonl.gz")
    tallybird("learn", shared("data/airline/train.jsonl.gz"))
    answers = [json.loads(line)["label"] for line in tallybird("classify", test).out.splitlines()]
    expected = classification_report(load("airline", "test").labels, answers, output_dict=True)
    scores = tallybird("evaluate", test, "--by", "airline", "--json").json

    assert scores["accuracy"] == scores["micro"]["f1"] == pytest.approx(expected["accuracy"])
    assert scores["macro"]["f1"] == pytest.approx(expected["macro avg"]["f1-score"])
    assert len(scores["groups"]) > 1
    assert sum(group["examples"] for group in scores["groups"].values()) == scores["examples"]
    assert f"{scores['accuracy']:.3%}" in tallybird("evaluate", test).out


def test_many_classes_are_shown_as_their_commonest_mistakes(tallybird):
    Path("many.csv").write_text("text,label\n" + "".join(f"same,c{n}\n" for n in range(20)))
    tallybird("learn", "many.csv", "--preset", "plain")

    assert "c9 taken for c0" in tallybird("evaluate", "many.csv").out


def test_a_file_with_no_labelled_row_or_no_such_group_is_an_error(tallybird):
    tallybird("learn", "train.csv")
    Path("empty.csv").write_text("text,label\n")

    assert "empty.csv" in tallybird("evaluate", "empty.csv").error
    assert "language" in tallybird("evaluate", "train.csv", "--by", "language").error


def test_compare_takes_stores_or_snapshots_and_names_the_winner(tallybird):
    Path("test.csv").write_text("text,label\n" + "lovely,pos\nempty,neg\n" * 20)
    Path("poor.csv").write_text("text,label\nlovely,pos\n")
    tallybird("learn", "train.csv", "--store", "good")
    tallybird("learn", "poor.csv", "--store", "poor")
    snapshot = tallybird("inspect", "--store", "good", "--json").json["snapshots"][0]["path"]

    result = tallybird("compare", snapshot, "poor", "test.csv", "--metric", "accuracy", "--json")
    assert [result.json[name] for name in ("a", "b", "better")] == [1, 0.5, "A"]
    assert "B is better, at" in tallybird("compare", "poor", "good", "test.csv").out
    assert "No significant" in tallybird("compare", snapshot, "good", "test.csv").out


def test_the_card_goes_to_standard_output_or_to_a_file(tallybird):
    tallybird("learn", "train.csv")
    tallybird("card", "train.csv", "--out", "card.html")
    page = tallybird("card", "train.csv").out

    assert page.startswith("<!DOCTYPE html>")
    assert "Muslim" in page
    assert page == Path("card.html").read_text()


def test_the_card_audits_on_the_equity_evaluation_corpus(tallybird):
    tallybird("learn", "train.csv")
    corpus = shared("data/equity/Equity-Evaluation-Corpus.csv")
    page = tallybird("card", "train.csv", "--audit", corpus).out

    assert "African-American" in page
    assert "<td>144</td>" in page


def test_an_audit_file_may_name_its_columns_otherwise(tallybird):
    tallybird("learn", "train.csv")
    Path("pairs.csv").write_text("pair,said,who\n1,he is here,men\n1,she is here,women\n")
    card = [
        "card",
        "train.csv",
        "--audit",
        "pairs.csv",
        "--audit-text",
        "said",
        "--audit-by",
        "who",
    ]

    assert "women" in tallybird(*card, "--audit-frame", "pair").out
    assert "--audit-frame" in tallybird(*card, "--audit-frame", "who").error


def test_a_card_never_replaces_its_input(tallybird):
    tallybird("learn", "train.csv")
    before = Path("train.csv").read_text()
    assert "another --out" in tallybird("card", "train.csv", "--out", "./train.csv").error
    assert Path("train.csv").read_text() == before


def test_models_that_merge_labels_differently_are_not_compared(tallybird):
    tallybird("learn", "train.csv")
    tallybird("learn", "train.csv", "--store", "merged", "--label-map", "neg=pos")
    assert "same --label-map" in tallybird("compare", "models", "merged", "train.csv").error
    Path("other.csv").write_text("text,label\nhello,1\n")
    assert "B never learned '1'" in tallybird("compare", "models", "models", "other.csv").err


def test_the_card_replaces_only_a_web_page(tallybird, tmp_path):
    snapshot = tmp_path / tallybird("learn", "train.csv", "--json").json["snapshot"]
    saved = snapshot.read_bytes()
    (tmp_path / "card.html").touch()

    assert "would be lost" in tallybird("card", "train.csv", "--out", snapshot).error
    assert snapshot.read_bytes() == saved
    assert [tallybird("card", "train.csv", "--out", "card.html").status for _ in "12"] == [0, 0]
    assert "<html" in tallybird("card", "train.csv", "--out", "-").out
    assert not (tmp_path / "-").exists()


def test_a_threshold_from_one_half_of_the_airline_tweets_holds_on_the_other(tallybird):
    tallybird("learn", shared("data/airline/train.jsonl.gz"))
    test = load("airline", "test")
    for name, half in {"one.jsonl": test[::2], "other.jsonl": test[1::2]}.items():
        rows = (
            {"text": text, "label": label}
            for text, label in zip(half.texts, half.labels, strict=True)
        )
        Path(name).write_text("\n".join(map(json.dumps, rows)))
    thresholds = tallybird("evaluate", "one.jsonl", "--precision", 0.9, "--json").json["thresholds"]
    answers = list(map(json.loads, tallybird("classify", "other.jsonl").out.splitlines()))

    assert len(thresholds) == 3
    for name, found in thresholds.items():
        hits = [
            label == name
            for answer, label in zip(answers, test[1::2].labels, strict=True)
            if answer["label"] == name and answer["confidence"] >= found["confidence"]
        ]
        # Both halves are samples, so both add to the error.
        error = (0.9 * 0.1 * (1 / len(hits) + 1 / found["predictions"])) ** 0.5
        assert sum(hits) / len(hits) == pytest.approx(0.9, abs=2.5 * error)
    shown = tallybird("evaluate", "one.jsonl", "--precision", 0.9).out
    assert all(str(found["confidence"]) in shown for found in thresholds.values())


@pytest.mark.parametrize("mistake", [("--by", "lnag"), ("--audit-by", "who"), ("--precision", 90)])
def test_an_option_that_cannot_take_effect_gives_no_card(tallybird, mistake):
    tallybird("learn", "train.csv")
    Path("test.jsonl").write_text('{"text": "lovely", "label": "pos", "lang": "en"}\n')
    result = tallybird("card", "test.jsonl", *mistake)

    assert mistake[0] in result.error
    assert not result.out


def test_the_card_names_a_lexicon_but_not_its_folder(tallybird, tmp_path):
    Path("mood.txt").write_text("lovely 2\n")
    tallybird("learn", "train.csv", "--lexicon", tmp_path / "mood.txt")
    page = tallybird("card", "train.csv").out

    assert "mood.txt" in page
    assert str(tmp_path) not in page


def test_the_card_counts_the_rows_left_out(tallybird):
    tallybird("learn", "train.csv")
    Path("test.csv").write_text("text,label\nlovely,pos\nno label,\nnor here,\nempty,neg\n")

    assert "unlabelled or unreadable: 2." in tallybird("card", "test.csv").out


def test_rows_that_a_model_has_learned_are_counted_and_warned_of(tallybird):
    rows = [f"{number},tweet {number},{'pos' if number % 2 else 'neg'}\n" for number in range(10)]
    Path("old.csv").write_text("id,text,label\n" + "".join(rows[:7]))
    Path("test.csv").write_text(
        "id,text,label\n0,the id of another tweet,pos\n" + "".join(rows[4:])
    )
    tallybird("learn", "old.csv")
    tallybird("learn", "train.csv", "--store", "clean")

    scored = tallybird("evaluate", "test.csv", "--json")
    compared = tallybird("compare", "clean", "models", "test.csv", "--json").json
    assert (scored.json["learned"], compared["learned_by_a"], compared["learned_by_b"]) == (3, 0, 3)
    assert "has learned 3 of these 7 rows" in scored.err
    assert "has learned 3 of these 7" in tallybird("card", "test.csv").out
    assert "has learned" not in tallybird("evaluate", "test.csv", "--store", "clean").err
    assert tallybird("evaluate", "train.csv", "--store", "clean", "--json").json["learned"] == 4
