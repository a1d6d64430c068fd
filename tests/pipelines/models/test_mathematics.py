"""The hand-written numerics, against brute force, finite differences and scikit-learn."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp
from sklearn.metrics import average_precision_score, f1_score

from turnmark.pipelines.models.choice import attention
from turnmark.pipelines.models.metrics import average_precision, f1_scores, ratio
from turnmark.pipelines.models.referents import features, network
from turnmark.pipelines.models.referents.sets import likeliest, marginals
from turnmark.pipelines.models.spans.crf import Chains, best_path, posterior
from turnmark.pipelines.models.words import tokens


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check_gradients(weights, loss, rng):
    weights = {name: array + rng.normal(0, 0.05, array.shape) for name, array in weights.items()}
    gradients = loss(weights)[1]
    assert gradients.keys() == weights.keys()
    for name, array in weights.items():
        step = rng.normal(0, 1e-7, array.shape)
        ahead, behind = (loss({**weights, name: array + sign * step})[0] for sign in (1, -1))
        assert (ahead - behind) / 2 == pytest.approx((gradients[name] * step).sum(), rel=1e-4), name


def test_the_attention_gradients_are_right(rng):
    turn, earlier, kept = (
        rng.normal(size=(5, 6)),
        rng.normal(size=(5, 4, 6)),
        rng.integers(2, size=(5, 128)) * 2.0,
    )
    earlier[0], earlier[1, 2:] = 0, 0
    weights = attention.start(rng, 6, 3)
    check_gradients(weights, lambda w: attention.loss(w, turn, earlier, np.array([0, 1, 2, 0, 1]), kept), rng)
    assert attention.forward(weights, turn, earlier)["attention"][1, 2:].sum() == 0


def test_the_resolver_gradients_are_right(rng):
    present = np.arange(4) < np.array([[4], [3], [1]])
    words = sparse.csr_matrix(rng.integers(2, size=(3, 9)).astype(float))
    batch = network.Batch(
        words, present, *features.describe(rng.normal(size=(3, 4, features.MEASURES)), present)
    )
    true, kept = (rng.random((3, 4)) < 0.5) & present, rng.integers(2, size=(3, network.TEXT)) * 2.0
    check_gradients(network.start(rng, 9, 4), lambda weights: network.loss(weights, batch, true, kept), rng)


def test_the_crf_agrees_with_listing_every_path(rng):
    lengths, scores, moves, opening = (
        [3, 0, 1, 4],
        rng.normal(size=(8, 3)),
        rng.normal(size=(3, 3)),
        rng.normal(size=3),
    )
    partition, tags, expected, best = 0, np.zeros((8, 3)), np.zeros((3, 3)), []
    for start, length in [(0, 3), (3, 1), (4, 4)]:
        paths, at = np.array(list(product(range(3), repeat=length))), np.arange(start, start + length)
        totals = (
            opening[paths[:, 0]]
            + scores[at, paths].sum(axis=1)
            + moves[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        )
        partition += logsumexp(totals)
        best += list(paths[totals.argmax()])
        for path, chance in zip(paths, np.exp(totals - logsumexp(totals)), strict=True):
            tags[at, path] += chance
            np.add.at(expected, (path[:-1], path[1:]), chance)
    found = posterior(scores, moves, opening, Chains(lengths))
    for one, other in zip(found, (partition, tags, expected), strict=True):
        assert one == pytest.approx(other)
    assert list(best_path(scores, moves, opening, Chains(lengths))) == best


def test_set_probabilities_agree_with_listing_every_set(rng):
    chances, sizes = rng.uniform(0.05, 0.95, 4), rng.dirichlet(np.ones(5))
    sets = np.array(list(product([0, 1], repeat=4)))
    alone, counts = np.where(sets, chances, 1 - chances).prod(axis=1), sets.sum(axis=1)
    joint = alone / np.bincount(counts, alone)[counts] * sizes[counts]
    padded = np.append(chances, 0)[None], np.append(sizes, 0.3)[None]  # a fifth entity that is not there
    assert marginals(*padded)[0] == pytest.approx([*(joint @ sets), 0])
    assert list(likeliest(*padded)[0]) == [*sets[joint.argmax()], 0]
    fitting = joint * (sets[:, 0] == 1) * (sets[:, 2] == 0)
    known = np.array([[1, -1, 0, -1, -1]])
    assert marginals(*padded, known)[0, :4] == pytest.approx(fitting @ sets / fitting.sum())


def test_scores_match_scikit_learn(rng):
    groups, true, guessed = rng.integers(40, size=200), rng.integers(3, size=200), rng.integers(3, size=200)
    scores = (rng.random(200) + (true == 0) / 2).round(1)  # with ties
    assert average_precision(groups, true == 0, scores).value == pytest.approx(
        average_precision_score(true == 0, scores)
    )
    found = f1_scores(groups, true[:, None] == np.arange(4), guessed[:, None] == np.arange(4), "abcd")
    expected = [f1_score(true, guessed, average="macro"), *f1_score(true, guessed, average=None)]
    assert [figure.value for figure in found[:4]] == pytest.approx(expected)
    assert (found[4].metric, found[4].value) == ("f1_d", None)


def test_copies_within_a_group_do_not_narrow_an_interval():
    right = np.arange(100) % 2
    once = ratio("accuracy", np.arange(100), right)
    assert (once.low, once.high) == pytest.approx((0.4, 0.6), abs=0.015)
    assert ratio("accuracy", np.repeat(np.arange(100), 9), np.repeat(right, 9)) == once
    assert ratio("accuracy", np.zeros(100, int), right).low is None


def test_scripts_without_spaces_are_split_into_characters():
    assert tokens("Ｗake me, 首が痛い？") == ["wake", "me", ",", "首", "が", "痛", "い", "?"]
