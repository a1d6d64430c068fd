"""The blend of estimators that `auto` stands for."""

from turnmark.pipelines.aggregate.estimators.bwa import bwa
from turnmark.pipelines.aggregate.estimators.ebcc import ebcc
from turnmark.pipelines.aggregate.estimators.votes import Floats, Votes


def auto(votes: Votes) -> Floats:
    return (bwa(votes) + ebcc(votes)) / 2
