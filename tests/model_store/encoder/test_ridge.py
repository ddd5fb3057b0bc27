import numpy as np
import pytest
from sklearn import linear_model

from model_store.encoder.ridge import Moments, Ridge, chances_without, project

CLASSES, DIMENSIONS, PENALTY = 3, 13, 2.0
NEW = np.full(40, -1)
chance = np.random.default_rng(0)
LABELS = chance.integers(CLASSES, size=len(NEW))
VECTORS = (chance.normal(5, 16, (len(NEW), DIMENSIONS)) + 9 * LABELS[:, None]).astype(np.int8)
VECTORS[1], LABELS[1] = VECTORS[0], LABELS[0]


def moments_of(vectors, labels):
    width = DIMENSIONS + 1
    moments = Moments(np.zeros((CLASSES, width), int), np.zeros((width, width), int))
    moments.learn(vectors, labels, NEW[: len(labels)])
    return moments


def scikit_learn(rows):
    alpha = PENALTY * VECTORS.var(axis=0).sum()
    return linear_model.Ridge(alpha).fit(VECTORS[rows] * 1.0, np.eye(CLASSES)[LABELS[rows]])


@pytest.fixture
def solved():
    ridge = Ridge(moments_of(VECTORS, LABELS), PENALTY)
    return ridge, np.bincount(LABELS) / len(LABELS) + project(VECTORS, ridge.directions)


def test_the_chances_are_those_of_scikit_learns_ridge_regression(solved):
    np.testing.assert_allclose(solved[1], scikit_learn(slice(None)).predict(VECTORS), atol=1e-5)


@pytest.mark.parametrize("rows", [[7], [0, 1]])
def test_leaving_a_text_and_its_copies_out_is_like_never_learning_them(solved, rows):
    ridge, chances = solved
    copies = np.bincount(LABELS[rows], minlength=CLASSES)[None]
    without = chances_without(chances[rows[:1]], ridge.leverages(VECTORS[rows[:1]]), copies)
    refitted = scikit_learn(np.delete(np.arange(len(LABELS)), rows))
    np.testing.assert_allclose(without, refitted.predict(VECTORS[rows[:1]]), atol=1e-5)


def test_corrected_sums_equal_those_of_the_right_labels_in_any_order():
    wrong = np.roll(LABELS, 1)
    corrected = moments_of(VECTORS[::-1], wrong[::-1])
    corrected.learn(VECTORS, LABELS, wrong)
    np.testing.assert_equal(corrected, moments_of(VECTORS, LABELS))
