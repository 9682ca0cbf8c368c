import numpy as np

from ml_core.ranking.learning import metrics
from ml_core.ranking.learning.temporal_splits import EvaluationQuery


def test_rank_and_recall_match_worked_example():
    scores = np.array([0.9, 0.5, 0.7, 0.5, 0.1], np.float32)
    evaluation_query = EvaluationQuery(0, None, np.array([1]), np.array([2, 4]))
    assert metrics.compute_supervisor_rank(scores, evaluation_query) == 4
    assert metrics.compute_committee_recall(scores, evaluation_query, cutoff=2) == 0.5
    assert metrics.compute_committee_recall(scores, evaluation_query, cutoff=4) == 1
