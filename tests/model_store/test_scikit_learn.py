"""The classifier in scikit-learn's tools."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

from model_store import Classifier
from tests.model_store.samples import topic_stream

TEXTS, NAMES = map(list, zip(*topic_stream(300, classes=2), strict=True))
# The label that sorts last comes first.
NUMBERS = [int(name == NAMES[0]) for name in NAMES]


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
    ],
)
def test_it_passes_the_estimator_checks_that_need_no_table_of_numbers(check):
    getattr(estimator_checks, check)("Classifier", Classifier())


def test_a_clone_has_the_settings_and_nothing_learned():
    model = Classifier("plain", alpha=0.5, classes=[0, 1]).fit(TEXTS, NUMBERS)
    check_is_fitted(model)
    assert is_classifier(model)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(model))


@pytest.mark.parametrize("labels", [NAMES, NUMBERS, np.array(NUMBERS, bool)])
@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc"])
def test_it_is_cross_validated_in_a_pipeline(labels, scoring):
    shout = FunctionTransformer(lambda texts: [text.upper() for text in texts])
    pipeline = make_pipeline(shout, Classifier())
    assert cross_val_score(pipeline, TEXTS, labels, scoring=scoring, cv=3).min() > 0.85


def test_probabilities_are_in_the_order_that_scikit_learn_expects():
    for model in (Classifier(), CalibratedClassifierCV(Classifier(), cv=2)):
        chances = cross_val_predict(model, np.array(TEXTS), NUMBERS, method="predict_proba", cv=2)
        assert roc_auc_score(NUMBERS, chances[:, 1]) > 0.9


def test_a_grid_search_finds_the_setting_that_works():
    search = GridSearchCV(Classifier("plain"), {"min_count": [1000, 1]}).fit(TEXTS, NAMES)
    assert search.best_params_ == {"min_count": 1}
    assert search.score(TEXTS, NAMES) > 0.95


def test_using_it_does_not_import_scikit_learn():
    program = (
        "import sys, model_store; model_store.Classifier().fit(['a'], [1]).score(['a'], [1]);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
