import numpy as np
from numba import njit

from model_store.scoring.newton import direction, tighten

SIZE = 16


@njit
def observe(covariance, inputs):
    toward = np.empty((1, SIZE), np.float32)
    reach = direction(covariance, inputs, SIZE, toward)
    tighten(covariance, toward, SIZE, 1 / (1 + reach), 0.0, 0.0)


def test_the_covariance_follows_the_inverse_of_the_summed_curvature():
    inputs = np.random.default_rng(0).normal(size=(50, 1, SIZE)).astype(np.float32)
    covariance = np.eye(SIZE, dtype=np.float32)
    for row in inputs:
        observe(covariance, row)
    expected = np.linalg.inv(np.eye(SIZE) + inputs[:, 0].T @ inputs[:, 0])
    np.testing.assert_allclose(covariance, expected, atol=1e-5)
