"""A distribution over sets of entities: first how many, then which.

Given its size, a set is as likely as independent choices of its members make it. So "the two dark ones"
gets two dots, and learning that one dot is meant makes the others less likely.
"""

import numpy as np
from numpy.typing import NDArray

from turnmark.pipelines.models.model import Floats


def _by_size(out: Floats, within: Floats) -> Floats:
    """For each row, the summed weight of the sets of each size."""
    sums = np.zeros((len(out), out.shape[1] + 1))
    sums[:, 0] = 1
    for entity in range(out.shape[1]):
        grown = sums[:, :-1] * within[:, entity, None]
        sums *= out[:, entity, None]
        sums[:, 1:] += grown
    return sums


def _size_weights(chances: Floats, sizes: Floats) -> Floats:
    totals = _by_size(1 - chances, chances)
    return np.where(totals > 1e-250, sizes / np.maximum(totals, 1e-250), 0)


def marginals(chances: Floats, sizes: Floats, known: NDArray[np.intp] | None = None) -> Floats:
    """The probability that each entity is in the set.

    `chances` is rows by entities, 0 for one that is not there; `sizes` is rows by 0 to all entities.
    `known` is 1 or 0 for an entity known to be in or out, and -1 for the rest.
    """
    weights = _size_weights(chances, sizes)
    out, within = 1 - chances, chances
    if known is not None:
        out, within = out * (known != 1), within * (known != 0)
    total = np.maximum((weights * _by_size(out, within)).sum(axis=1), 1e-300)
    result = np.empty_like(chances)
    for entity in range(chances.shape[1]):
        forced = out.copy()
        forced[:, entity] = 0
        result[:, entity] = (weights * _by_size(forced, within)).sum(axis=1) / total
    return np.clip(result, 0, 1)


def likeliest(chances: Floats, sizes: Floats) -> NDArray[np.bool_]:
    """The most probable set of each row."""
    order = np.argsort(-chances, axis=1, kind="stable")
    ranked = np.take_along_axis(chances, order, axis=1)
    odds = np.cumprod(np.hstack([np.ones((len(ranked), 1)), ranked / (1 - ranked)]), axis=1)
    size = (odds * _size_weights(chances, sizes)).argmax(axis=1)
    return np.asarray(np.argsort(order, axis=1) < size[:, None])
