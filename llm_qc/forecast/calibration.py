"""Platt scaling: a logistic regression of outcomes on a forecast's log-odds."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FOLDS = 10
MIN_QUESTIONS = 30
NO_CHANGE = np.array([1.0, 0.0])
"""The slope and intercept that leave a forecast as it is."""


def calibrate_out_of_sample(p: Floats, outcomes: Floats) -> Floats:
    """Each forecast, rescaled by a fit that never saw its question's outcome."""
    clipped = np.clip(p, 1e-3, 1 - 1e-3)
    features = np.column_stack([np.log(clipped / (1 - clipped)), np.ones(len(p))])
    folds = np.random.default_rng(0).permutation(len(p)) % FOLDS
    calibrated = np.empty(len(p))
    for fold in range(FOLDS):
        held_out = folds == fold
        weights = _fit(features[~held_out], outcomes[~held_out])
        calibrated[held_out] = _sigmoid(features[held_out] @ weights)
    return calibrated


def _fit(features: Floats, outcomes: Floats) -> Floats:
    """A unit Gaussian prior on NO_CHANGE keeps the fit finite when outcomes are separable.

    Steps use the bound 1/4 on the logistic curvature. Unlike Newton's, they cannot overshoot.
    """
    inverse_curvature = np.linalg.inv(features.T @ features / 4 + np.eye(2))
    weights: Floats = NO_CHANGE.copy()
    for _ in range(1000):
        gradient = features.T @ (_sigmoid(features @ weights) - outcomes) + weights - NO_CHANGE
        step = inverse_curvature @ gradient
        weights -= step
        if np.abs(step).max() < 1e-8:
            break
    return weights


def _sigmoid(log_odds: Floats) -> Floats:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
