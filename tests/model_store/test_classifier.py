import doctest
import pickle

import numpy as np
import pytest

from model_store import Classifier, classifier
from model_store.errors import TallybirdError

TEXTS, LABELS = ["a lovely day", "late again", "lovely staff"], ["good", "bad", "good"]


def test_the_example_in_the_docstring_runs():
    failed, attempted = doctest.testmod(classifier)
    assert attempted > failed == 0


def test_it_takes_any_iterables_of_strings():
    model = Classifier("plain").partial_fit(np.array(TEXTS), iter(LABELS))
    assert model.classes_.tolist() == ["bad", "good"]
    assert model.predict(("late", "lovely")) == ["bad", "good"]
    assert model.predict([]) == []


def test_settings_may_be_arrays_and_paths(tmp_path):
    (lexicon := tmp_path / "words.txt").write_text("lovely 2")
    model = Classifier(classes=np.unique(LABELS), lexicon=lexicon)
    assert (list(model.classes_), model.model.lexicon) == (["bad", "good"], {"lovely": 2})


@pytest.mark.parametrize("labels", [[10, 9, 10], [True, False, True], [1.0, -1.0, 1.0], LABELS])
def test_labels_come_back_as_the_type_that_went_in_also_from_a_store(labels, tmp_path):
    model = Classifier().fit(TEXTS, np.array(labels), ids=np.arange(3))
    for copy in (model, Classifier.load(model.save(tmp_path)), pickle.loads(pickle.dumps(model))):
        assert repr(copy.predict(TEXTS)) == repr(labels)
        assert repr(copy.classes_.tolist()) == repr(sorted(set(labels)))
        assert copy.classes_[copy.predict_proba(TEXTS).argmax(axis=1)].tolist() == labels
        assert copy.partial_fit(TEXTS, labels, ["0", 1, 2]).model.repeats == 3


def test_classes_may_be_declared_with_the_first_examples():
    model = Classifier().partial_fit(["a"], [2], classes=np.array([0, 1, 2]))
    assert model.partial_fit(["b"], [2], classes=[0, 1, 2]).predict_proba(["a"]).tolist() == [
        [0, 0, 1]
    ]
    with pytest.raises(TallybirdError, match="has the classes 0, 1, 2"):
        model.partial_fit(["b"], [2], classes=[2, 3])


def test_fit_starts_afresh_under_the_latest_settings_and_score_maps_labels():
    model = Classifier().fit(["other"], ["old"]).set_params(label_map={"good": "fine"})
    assert model.fit(TEXTS, LABELS).classes_.tolist() == ["bad", "fine"]
    with pytest.raises(TallybirdError, match="same number"):
        model.fit(TEXTS, LABELS[1:])
    assert model.score(TEXTS, ["good", "FINE", "fine"], sample_weight=[1, 2, 1]) == 0.5


def test_an_accent_is_the_same_however_it_is_composed():
    model = Classifier("plain").partial_fit(["a", "b"], ["n\u00e9gatif", "ne\u0301gatif"])
    assert model.classes_.tolist() == ["n\u00e9gatif"]


def test_it_comes_back_from_a_folder_a_file_and_a_pickle(tmp_path):
    model = Classifier(alpha=np.float32(2), min_count=np.int64(1)).partial_fit(TEXTS, LABELS)
    path = model.save(str(tmp_path / "new"))
    copies = Classifier.load(path.parent), Classifier.load(path), pickle.loads(pickle.dumps(model))
    expected = model.partial_fit(["more"], ["bad"]).predict_proba(TEXTS).tolist()
    for copy in copies:
        assert copy.partial_fit(["more"], ["bad"]).predict_proba(TEXTS).tolist() == expected


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda model: model.predict(["hi"]), "call partial_fit first"),
        (lambda model: model.partial_fit("text", "good"), "put it in a list"),
        (lambda model: model.partial_fit(np.array([TEXTS]), ["good"]), "one column"),
        (lambda model: model.predict(None), "texts are a NoneType"),
        (lambda model: model.set_params(alfa=1), "no setting alfa"),
        (lambda model: model.explain(["hi"]), "give one string"),
        (lambda model: model.partial_fit(TEXTS, LABELS[:2]), "3 texts and 2 labels"),
        (lambda model: model.partial_fit(TEXTS, [1, 0.5, 1]), r"labels\[1\] is 0.5"),
        (lambda model: model.partial_fit(["a", float("nan")], ["a", "b"]), r"texts\[1\] is nan"),
    ],
)
def test_a_mistake_is_named_and_teaches_nothing(mistake, message):
    model = Classifier("plain")
    with pytest.raises(TallybirdError, match=message):
        mistake(model)
    assert model.classes_.tolist() == []


def test_a_label_outside_the_classes_is_not_passed_over_in_silence():
    model = Classifier("plain", classes=["good"])
    with pytest.raises(TallybirdError, match="index 1, is labelled 'bad'"):
        model.partial_fit(TEXTS, LABELS)
    assert model.model.version == 2
