"""A linear-chain conditional random field over sparse token features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize

from turnmark.pipelines.models.model import Arrays, Floats, Rows

_PENALTY = 0.5  # on the squared weights
_ITERATIONS = 100
_BARRED = -1e4


class Chains:
    """Texts laid end to end. `steps[n]` indexes the nth token of every text that long, so that one array
    operation advances them all."""

    def __init__(self, lengths: Sequence[int] | Rows) -> None:
        sizes = np.asarray(lengths, dtype=np.intp)
        sizes = sizes[sizes > 0]
        self.lasts = np.cumsum(sizes) - 1
        self.firsts = self.lasts - sizes + 1
        self.steps = [self.firsts[sizes > step] + step for step in range(1, sizes.max(initial=0))]
        self.later = np.concatenate([np.zeros(0, dtype=np.intp), *self.steps])


def posterior(scores: Floats, moves: Floats, opening: Floats, chains: Chains) -> tuple[float, Floats, Floats]:
    """Forward-backward: the log partition, each token's tag probabilities, and the expected transitions."""
    scores = scores.astype(float)
    scores[chains.firsts] += opening
    peaks = scores.max(axis=1, keepdims=True)
    emitted, moved = np.exp(scores - peaks), np.exp(moves)
    forward, backward, scales = emitted.copy(), np.ones_like(emitted), np.ones((len(scores), 1))
    for step, now in enumerate([chains.firsts, *chains.steps]):
        reached = forward[now - 1] @ moved * emitted[now] if step else emitted[now]
        scales[now] = total = reached.sum(axis=1, keepdims=True)
        forward[now] = reached / total
    ahead = emitted / scales
    for now in reversed(chains.steps):
        backward[now - 1] = (ahead[now] * backward[now]) @ moved.T
    expected = forward[chains.later - 1].T @ (ahead * backward)[chains.later] * moved
    return float(np.log(scales).sum() + peaks.sum()), forward * backward, expected


def best_path(scores: Floats, moves: Floats, opening: Floats, chains: Chains) -> Rows:
    """Viterbi."""
    best, back = scores.astype(float), np.zeros(scores.shape, dtype=np.intp)
    best[chains.firsts] += opening
    for now in chains.steps:
        ways = best[now - 1][:, :, None] + moves
        back[now] = ways.argmax(axis=1)
        best[now] += ways.max(axis=1)
    tags = np.zeros(len(scores), dtype=np.intp)
    tags[chains.lasts] = best[chains.lasts].argmax(axis=1)
    for now in reversed(chains.steps):
        tags[now - 1] = back[now, tags[now]]
    return tags


def fit_crf(
    features: sparse.csr_matrix,
    tags: Rows,
    chains: Chains,
    may_follow: NDArray[np.bool_],
    may_open: NDArray[np.bool_],
) -> Arrays:
    """`may_follow` is earlier tag by later tag."""
    count = len(may_open)
    opening, barred = np.where(may_open, 0, _BARRED), np.where(may_follow, 0, _BARRED)
    true = np.eye(count)[tags]
    true_moves = true[chains.later - 1].T @ true[chains.later]
    # L-BFGS needs far fewer steps when frequent features take smaller ones.
    uses = np.concatenate([np.full(count, len(tags) / count), features.getnnz(axis=0)])
    step = (uses[:, None] * 0.02 + 1) ** -0.5

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, count) * step
        scores = features @ weights[count:].astype(np.float32)
        partition, probabilities, moves = posterior(scores, weights[:count] + barred, opening, chains)
        value = partition - (scores * true).sum() - (weights[:count] * true_moves).sum()
        gradient = np.vstack([moves - true_moves, features.T @ (probabilities - true).astype(np.float32)])
        return value + _PENALTY * (weights**2).sum(), ((gradient + 2 * _PENALTY * weights) * step).ravel()

    start = np.zeros(len(step) * count)
    found = minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS, "ftol": 1e-5}
    )
    weights = found.x.reshape(-1, count) * step
    return {
        "moves": weights[:count] + barred,
        "opening": opening,
        "weights": weights[count:].astype(np.float32),
    }
