"""Adapt a `Ranker` to the scoring interface of the experimental methods."""

from collections.abc import Callable

import numpy as np

from ml_core.domain.records import RankingMode, Submission
from ml_core.ranking.ranker import Ranker

# Maps reviewer keys to scores for one submission. Higher is better.
type ScoringFunction = Callable[[Submission], dict[int, float]]


def score_with_ranker(ranker: Ranker, submission: Submission, reviewer_keys: np.ndarray) -> dict[int, float]:
    """Return the expertise score that `ranker` gives each of `reviewer_keys` for `submission`."""
    ranking = ranker.rank_reviewers(
        ranker.build_queries([submission], [()])[0], reviewer_keys, RankingMode.EXPERTISE
    )
    return dict(zip(ranking.reviewer_keys.tolist(), ranking.scores.tolist(), strict=True))
