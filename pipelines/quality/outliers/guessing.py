"""The test for answers that do not depend on the item, for questions with one label an answer.

Plain agreement misses these on skewed labels, where pressing one key agrees with nearly everyone. Here a
worker either knows an item's label or answers from habit, as in MACE, and the label is inferred from the
other workers alone. Only cells that got a vote are kept, so the number of labels costs nothing.
"""

import numpy as np

from turnmark.pipelines.quality.outliers.answers import Answers
from turnmark.pipelines.quality.outliers.groups import (
    Findings,
    Floats,
    Groups,
    counted,
    pair_codes,
    summed,
    typical,
)

_ROUNDS = 12
_PRIOR_JUDGEMENTS = 4.0  # at the crowd's rate of knowing, for each worker
_TOLERATED = 0.8  # of a good worker's rate of knowing
_GOOD = 0.6  # the quantile of a good worker
_LEAST_KNOWING = 0.25  # below this the crowd itself is too near chance to be a yardstick


class Guessing:
    def __init__(self, answers: Answers, workers: Groups) -> None:
        self._answers, self._labels = answers, len(answers.habits)
        self._cell_item, self._cell_label = np.zeros((2, answers.member.max() + 1), dtype=np.intp)
        self._cell_item[answers.member], self._cell_label[answers.member] = answers.item, answers.habit
        self._compared = summed(answers.item, answers.peer) - answers.peer > 0

        pair = pair_codes(answers.worker, answers.habit)
        judged = workers.total(self._compared)
        knew = np.where(self._compared, 0.6, 0.0)
        for _ in range(_ROUNDS):
            overall = (knew.sum() + 1) / (judged.sum() + 2)
            rates = (workers.total(knew) + _PRIOR_JUDGEMENTS * overall) / (judged + _PRIOR_JUDGEMENTS)
            knowing = rates[answers.worker]
            guessing = (1 - knowing) * self._habit(workers, pair, self._compared - knew)
            common = np.bincount(answers.habit, knew * answers.peer) + 1
            self._support = self._others_support(np.log1p(knowing / guessing), common / common.sum())
            knew = self._compared * knowing * self._support / (knowing * self._support + guessing)
        self._honest = _TOLERATED * typical(rates, judged, _GOOD)

    def _habit(self, groups: Groups, pair: np.ndarray, guessed: Floats) -> Floats:
        """How often each judgement's label is its group's guess."""
        return (summed(pair, guessed) + 1 / self._labels) / (groups.total(guessed) + 1)[groups.of]

    def _others_support(self, weight: Floats, common: Floats) -> Floats:
        """The probability of each judgement's label, given only the other judgements of its item."""
        answers, cell_item = self._answers, self._cell_item
        weight = weight * answers.peer
        scores = np.bincount(answers.member, weight)
        top = np.zeros(cell_item.max() + 1)
        np.maximum.at(top, cell_item, scores)
        prior = common[self._cell_label]
        mass = prior * np.exp(scores - top[cell_item])
        unvoted = np.maximum(1 - np.bincount(cell_item, prior), 0) * np.exp(-top)
        rivals = np.maximum((np.bincount(cell_item, mass) + unvoted)[cell_item] - mass, 0)
        own = mass[answers.member] * np.exp(-weight)
        return own / (own + rivals[answers.member])

    def findings(self, groups: Groups) -> Findings:
        """Flags groups that pure habit explains far better than an honest worker's mix does."""
        if not self._honest >= _LEAST_KNOWING:
            return {}
        pair, compared = pair_codes(groups.of, self._answers.habit), self._compared
        by_habit = habit = self._habit(groups, pair, compared.astype(float))
        knowing = self._honest * self._support
        for _ in range(4):
            guessing = (1 - self._honest) * habit
            habit = self._habit(groups, pair, compared * guessing / (guessing + knowing))
        odds = groups.total(compared * np.log(by_habit / (knowing + (1 - self._honest) * habit)))
        self.odds = odds
        items = groups.total(compared).astype(int)
        return {
            group: f"The answers to {counted(items[group], 'item')} are {_times(odds[group])} times as likely "
            "from someone who ignores the item as from an honest worker."
            for group in np.flatnonzero(odds > groups.bar).tolist()
        }


def _times(log_odds: float) -> str:
    return "over 10,000" if log_odds > np.log(10_000) else f"{float(f'{np.exp(log_odds):.1g}'):,.0f}"
