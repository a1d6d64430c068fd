"""Logistic regression and the linear SVM, over features named `FORM:PART`, such as `words:turn`."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from turnmark.pipelines.models.choice.inputs import Inputs
from turnmark.pipelines.models.model import Arrays, Floats, Model, Rows
from turnmark.pipelines.models.words import frequent

UNSEEN = -30.0  # the logit of an option that training never met
_SMALL = 2000  # texts; with fewer, even a feature met once is kept


def _vocabularies(inputs: Inputs, rows: Rows, features: Sequence[str]) -> Arrays:
    """The n-grams of the training texts, and their inverse document frequencies."""
    arrays: Arrays = {}
    for form, part in (feature.split(":") for feature in features):
        if form == "words":
            texts = np.unique(inputs.part(part).shares[rows].indices)
            columns, uses = frequent(inputs.counts(part)[texts], 1 if len(texts) < _SMALL else 2)
            arrays[f"{part}_columns"] = columns
            arrays[f"{part}_idf"] = (np.log((1 + len(texts)) / (1 + uses)) + 1).astype(np.float32)
    return arrays


def _block(inputs: Inputs, rows: Rows, feature: str, arrays: Arrays) -> Any:
    form, part = feature.split(":")
    if form != "words":
        return (inputs.vectors if form == "vectors" else inputs.shape)(part)[rows]
    counts = inputs.counts(part)[:, arrays[f"{part}_columns"]]
    if counts.nnz:
        counts.data = (1 + np.log(counts.data)) * arrays[f"{part}_idf"][counts.indices]
        counts = normalize(counts)
    return inputs.part(part).shares[rows] @ counts


def _matrix(inputs: Inputs, rows: Rows, features: Sequence[str], arrays: Arrays) -> Any:
    """The first feature is the main one; the others are halved, which regularises them more."""
    blocks = [
        _block(inputs, rows, feature, arrays) * (0.5 if index else 1)
        for index, feature in enumerate(features)
    ]
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return np.hstack([np.zeros((len(rows), 0), dtype=np.float32), *blocks])


def fit_decision(
    matrix: Any, true: Rows, options: int, *, cost: float, svm: bool = False, balanced: bool = False
) -> tuple[Floats, Floats]:
    """Weights (options by features) and biases. With nothing to tell options apart, they give the prior."""
    weights, bias = np.zeros((options, matrix.shape[1]), dtype=np.float32), np.full(options, UNSEEN)
    seen, counts = np.unique(true, return_counts=True)
    if len(seen) < 2 or not matrix.shape[1]:
        bias[seen] = np.log(counts / counts.sum())
        return weights, bias
    shared = {"C": cost, "class_weight": "balanced" if balanced else None, "random_state": 0}
    estimator = (
        LinearSVC(dual=True, tol=0.1, **shared)
        if svm
        else LogisticRegression(tol=3e-4, max_iter=300, **shared)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        estimator.fit(matrix, true)
    bias[seen] = 0
    fitted = seen[-len(estimator.coef_) :]  # with two options, scikit-learn gives only the second's
    weights[fitted], bias[fitted] = estimator.coef_, estimator.intercept_
    return weights, bias


def fit_linear(
    inputs: Inputs,
    rows: Rows,
    true: Rows,
    options: int,
    features: Sequence[str],
    *,
    cost: float = 10,
    svm: bool = False,
    balanced: bool = False,
) -> Model:
    """`true` is rows by decisions. `cost` is scikit-learn's C."""
    arrays = _vocabularies(inputs, rows, features)
    matrix = _matrix(inputs, rows, features, arrays)
    fitted = [fit_decision(matrix, each, options, cost=cost, svm=svm, balanced=balanced) for each in true.T]
    arrays["weights"], arrays["bias"] = (np.stack(each) for each in zip(*fitted, strict=True))
    return Model("linear", arrays, {"features": list(features), "sharpness": 1.0})


def linear_logits(inputs: Inputs, rows: Rows, model: Model) -> Floats:
    """Rows by decisions by options."""
    matrix = _matrix(inputs, rows, model.settings["features"], model.arrays)
    return np.stack([matrix @ each.T for each in model.arrays["weights"]], axis=1) + model.arrays["bias"]


def linear_probabilities(inputs: Inputs, rows: Rows, model: Model) -> Floats:
    return np.asarray(softmax(model.settings["sharpness"] * linear_logits(inputs, rows, model), axis=2))
