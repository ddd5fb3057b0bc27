import pytest

from model_store.data import Examples
from model_store.prequential.live_scores import LiveScores
from model_store.snapshots.format import decode
from tests.model_store.samples import everything_in, new_model


def verdicts(*rows):
    ids, labels, served, reviews = zip(*rows, strict=True)
    return Examples(["a text"] * len(rows), labels, ids, served=served, reviews=reviews)


def served(model):
    scores = LiveScores(model.scoreboard, model.classes).served()
    return {name: (each.labels, each.accuracy) for name, each in scores.items()}


def test_each_example_counts_once_with_its_latest_verdict_also_across_restarts():
    model = new_model()
    assert served(model) == {"audit": (0, None), "all": (0, None)}
    first = [("1", "pos", "POS", "audit"), ("2", "neg", "pos", "audit"), ("3", "neg", "pos", None)]
    model.learn(verdicts(*first, ("4", "neg", "neg", "unsure"), ("5", "neg", None, None)))
    assert served(model) == {"audit": (2, 0.5), "all": (4, 0.5)}
    model = decode(everything_in(model)).model
    model.learn(verdicts(first[0], ("2", "pos", "pos", "audit"), ("6", " ", "pos", "audit")))
    assert served(model) == {"audit": (2, 1.0), "all": (4, 0.75)}
    interval = LiveScores(model.scoreboard, model.classes).served()["all"].interval
    assert interval == pytest.approx((0.3006, 0.9544), abs=1e-4)


def test_labels_chosen_for_being_unsure_are_learned_but_move_no_window():
    model = new_model()
    model.learn(
        verdicts(*((str(n), "ab"[n % 2], "a", "unsure" if n > 9 else None) for n in range(99)))
    )
    assert model.version == 99
    assert LiveScores(model.scoreboard, model.classes).windows()["all"].labels == 9
