import json
import select
import subprocess
from pathlib import Path

import msgpack

from model_store.snapshots.format import capture
from model_store.snapshots.store import Store, load
from tests.support import TALLYBIRD, shared


def counts(summary):
    return [summary[name] for name in ("learned", "repeats", "corrections", "rejections")]


def test_the_classic_preset_reproduces_the_published_baseline(tallybird):
    tallybird("learn", shared("data/corona/Corona_NLP_train.csv"), "--preset", "classic")
    model = tallybird("inspect", "--json").json
    scores = tallybird("evaluate", shared("data/corona/Corona_NLP_test.csv"), "--json").json

    assert (model["features_seen"], model["vocabulary"]) == (45_605, 6_778)
    figures = [scores["accuracy"], *(scores["macro"][x] for x in ("precision", "recall", "f1"))]
    assert [round(100 * figure, 3) for figure in figures] == [49.421, 50.793, 50.379, 50.516]


def test_learning_a_file_again_changes_nothing_and_a_new_label_corrects(tallybird):
    assert counts(tallybird("learn", "train.csv", "--json").json) == [4, 0, 0, 0]
    before = tallybird("inspect", "--json").json

    assert counts(tallybird("learn", "train.csv", "--json").json) == [0, 4, 0, 0]
    assert tallybird("inspect", "--json").json == before

    Path("train.csv").write_text(Path("train.csv").read_text().replace("day,pos", "day,neg"))
    assert counts(tallybird("learn", "train.csv", "--json").json) == [0, 3, 1, 0]


def test_labels_outside_the_classes_are_counted_and_named(tallybird):
    result = tallybird("learn", "train.csv", "--classes", "pos,neutral", "--json")

    assert counts(result.json) == [2, 0, 0, 2]
    assert "'neg'" in result.err


def test_a_store_keeps_its_settings_and_refuses_others(tallybird):
    tallybird("learn", "train.csv", "--preset", "plain", "--alpha", "0.5")

    assert tallybird("learn", "train.csv").status == 0
    assert tallybird("learn", "train.csv", "--alpha", "0.5").status == 0
    for command in ("learn", "classify", "evaluate"):
        assert "alpha is 0.5, not 2.0" in tallybird(command, "train.csv", "--alpha", "2").error


def test_learn_leaves_a_workers_store_alone(tallybird):
    tallybird("learn", "train.csv")
    served = Store(Path("served"))
    served.save(capture(load(Path("models")).model, {"journal": "some id"}))
    before = served.paths()

    assert "tallybird send" in tallybird("learn", "train.csv", "--store", "served").error
    assert served.paths() == before


def test_learn_does_not_start_afresh_over_damaged_snapshots(tallybird):
    tallybird("learn", "train.csv")
    [snapshot] = Store(Path("models")).paths()
    snapshot.write_bytes(snapshot.read_bytes()[:100])

    assert "--store" in tallybird("learn", "train.csv").error


def test_a_failure_in_a_later_file_leaves_the_store_as_it_was(tallybird):
    assert "absent.csv" in tallybird("learn", "train.csv", "absent.csv").error
    assert Store(Path("models")).paths() == []


def test_learners_that_share_a_store_lose_no_labels(tallybird):
    tallybird("learn", "train.csv")
    for name in ("a", "b"):
        Path(f"{name}.jsonl").write_text(f'{{"text": "{name}", "label": "{name}"}}\n' * 30_000)
    learners = [subprocess.Popen([TALLYBIRD, "learn", f"{name}.jsonl"]) for name in ("a", "b")]

    assert [learner.wait() for learner in learners] == [0, 0]
    assert load(Path("models")).model.version == 60_004


def test_classify_answers_every_row_in_order_labelled_or_not(tallybird):
    tallybird("learn", "train.csv")
    Path("new.csv").write_text("id,text,label,shop\n7,lovely day,,a\n8,empty shelves,pos,b\n")
    lines = tallybird("classify", "new.csv", "--keep", "shop").out.splitlines()

    answers = [(each["id"], each["label"], each["shop"]) for each in map(json.loads, lines)]
    assert answers == [("7", "pos", "a"), ("8", "neg", "b")]


def test_classify_reads_standard_input_and_writes_msgpack(tallybird):
    tallybird("learn", "train.csv")
    command = [TALLYBIRD, "classify", "-", "--output-format", "msgpack"]
    unpacker = msgpack.Unpacker()
    unpacker.feed(subprocess.check_output(command, input=b'{"text":"lovely"}\n{"text":"empty"}\n'))

    assert [(each["label"], each["model"]) for each in unpacker] == [("pos", 4), ("neg", 4)]


def test_classify_answers_a_pipe_without_waiting_for_its_end(tallybird):
    tallybird("learn", "train.csv")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([TALLYBIRD, "classify", "-"], **pipes) as child:
        child.stdin.write(b'{"text": "lovely"}\n')
        answered, _, _ = select.select([child.stdout], [], [], 60)
        child.communicate()

    assert answered


def test_learn_lists_the_classes_so_that_a_stray_one_shows(tallybird):
    Path("more.csv").write_text("text,label\nfine,pos\nodd,pso\n")
    assert "Classes (3): pos 3, neg 2, pso 1." in tallybird("learn", "train.csv", "more.csv").out


def test_a_whole_number_is_one_label_however_it_is_written(tallybird):
    Path("a.csv").write_text("text;label\ngreat;1.0\nawful;0,0\n")
    Path("b.jsonl").write_text('{"text": "good", "label": "1.0"}\n{"text": "bad", "label": 0}\n')
    summary = tallybird("learn", "a.csv", "b.jsonl", "--label-map", "1.0=pos", "--json").json
    assert summary["classes"] == {"pos": 2, "0,0": 2}
