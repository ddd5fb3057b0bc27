import pytest

from model_store.data import Examples
from model_store.errors import TallybirdError
from model_store.evaluation.bootstrap import bootstrap, paired_outcomes
from model_store.evaluation.evaluator import evaluate

LESSONS = {"good": "Pos", "bad": "Neg"}


def test_labels_are_read_as_the_model_reads_them(trained):
    model = trained(LESSONS, label_map={"great": "Pos"})
    report = evaluate(model, [Examples(["good", "good", "bad"], [" pos", "GREAT", "NEG"])]).overall

    assert (list(report.classes), report.accuracy) == (["Pos", "Neg"], 1)


def test_a_label_that_was_never_learned_is_a_mistake_and_is_named(trained):
    batches = [Examples(["good"], ["Pos"]), Examples(["good", "bad"], ["Meh", "meh"])]
    evaluation = evaluate(trained(LESSONS), batches)

    assert evaluation.unlearned_classes == ["Meh"]
    assert evaluation.overall.confusion == [[1, 0, 0], [0, 0, 0], [1, 1, 0]]


def test_each_group_is_scored_on_its_own_rows_across_batches(trained):
    batches = [
        Examples(["good", "bad", "bad"], ["Pos", "Pos", "Neg"], groups=["es", "en", None]),
        Examples(["good"], ["Pos"], groups=["en"]),
    ]
    groups = evaluate(trained(LESSONS), batches).groups

    scored = [(name, report.examples, report.accuracy) for name, report in groups.items()]
    assert scored == [("en", 2, 0.5), ("(none)", 1, 1), ("es", 1, 1)]


def test_endless_groups_are_pooled_and_endless_labels_refused(trained):
    texts, distinct = ["good"] * 2000, [str(number) for number in range(2000)]

    groups = evaluate(trained(LESSONS), [Examples(texts, ["Pos"] * 2000, groups=distinct)]).groups
    assert (len(groups), groups["(the rest)"].examples) == (1001, 1000)
    with pytest.raises(TallybirdError, match="--label-field"):
        evaluate(trained(LESSONS), [Examples(texts, distinct)])


def test_models_that_met_their_classes_in_another_order_compare_as_equal(trained):
    models = trained(LESSONS), trained(dict(reversed(LESSONS.items())))
    rows = Examples(["good", "bad", "bad"], ["Pos", "Neg", "Pos"])
    result = bootstrap(paired_outcomes(*models, [rows])[0], "accuracy")

    assert result.a == result.b == pytest.approx(2 / 3)
