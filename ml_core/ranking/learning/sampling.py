"""Sample each training query's candidates: its true reviewers, hard negatives and random negatives."""

from collections.abc import Callable, Iterable, Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.features.expertise import FeatureArrays
from ml_core.ranking.learning.temporal_splits import EvaluationQuery, TemporalSplit
from ml_core.ranking.scoring import QueryFeatures

# Added to a score to remove the candidate from the softmax.
MASKED_LOGIT = np.float32(-1e4)
CANDIDATE_COUNT = 96
# The candidates with the highest priority. The remainder are drawn uniformly.
HARD_CANDIDATE_COUNT = 64
_POSITIVE_PRIORITY = 100
# Without the department's members as hard negatives, the practice network cannot learn which do not serve.
_PRIORITY_WEIGHTS = {
    "votes.all": 1,
    "cited.current": 1,
    "boards.together": 3,
    "boards.second_hand": 1.5,
    "department.current": 3,
    "department.works": 1.5,
}
# Input dropout, since real queries are often incomplete: all fields, no department, no supervisor.
_QUERY_VARIANT_PROBABILITIES = (0.7, 0.2, 0.1)


@dataclass(frozen=True, eq=False)
class TrainingExamples:
    """Features and 0/1 labels, each with shape (queries, `CANDIDATE_COUNT`).

    `sampling_correction` is added to the scores. It is -log(inclusion probability), as in sampled softmax
    (Bengio and Senécal 2008), or `MASKED_LOGIT` for padding.
    """

    expertise: FeatureArrays
    citations: FeatureArrays
    practice: FeatureArrays
    sampling_correction: FloatArray
    supervisor_labels: FloatArray
    committee_labels: FloatArray


def _sample_candidates(
    split: TemporalSplit, evaluation_query: EvaluationQuery, generator: np.random.Generator
) -> TrainingExamples:
    """Return the example of one query, with arrays of shape (`CANDIDATE_COUNT`,)."""
    query = evaluation_query.query
    variants = (query, replace(query, department=""), replace(query, supervisor_keys=()))
    query = variants[generator.choice(len(variants), p=_QUERY_VARIANT_PROBABILITIES)]
    query_features = QueryFeatures(split.scoring_context, query)
    feature_sets = (
        query_features.expertise_features,
        query_features.citation_extractor.compute_features(query_features.similarities),
        query_features.practice_extractor.compute_features(query_features.similarities),
    )
    reviewer_count = query_features.statistics.reviewer_count
    supervisor_labels, committee_labels = np.zeros((2, reviewer_count), np.float32)
    supervisor_labels[evaluation_query.supervisor_indices] = 1
    committee_labels[evaluation_query.committee_indices] = 1

    features = feature_sets[0] | feature_sets[1] | feature_sets[2]
    sampling_priority = _POSITIVE_PRIORITY * (supervisor_labels + committee_labels) + sum(
        weight * features[name] for name, weight in _PRIORITY_WEIGHTS.items()
    )
    hard_candidates, remainder = np.split(np.argsort(-sampling_priority), [HARD_CANDIDATE_COUNT])
    random_negatives = generator.permutation(remainder)[: CANDIDATE_COUNT - HARD_CANDIDATE_COUNT]
    candidates = np.concatenate([hard_candidates, random_negatives])
    correction = np.full(CANDIDATE_COUNT, MASKED_LOGIT)
    correction[: len(candidates)] = 0
    correction[HARD_CANDIDATE_COUNT : len(candidates)] = np.log(
        max(len(remainder), 1) / max(len(random_negatives), 1)
    )
    # A small pool is padded by repetition, and the padding is masked.
    is_unmasked, candidates = correction > MASKED_LOGIT, np.resize(candidates, CANDIDATE_COUNT)
    expertise, citations, practice = (
        {name: values[candidates] for name, values in feature_set.items()} for feature_set in feature_sets
    )
    return TrainingExamples(
        expertise,
        citations,
        practice,
        correction,
        supervisor_labels[candidates] * is_unmasked,
        committee_labels[candidates] * is_unmasked,
    )


def sample_training_examples(
    splits: Iterable[TemporalSplit], seed: int = 0, progress: ProgressCallback = ignore_progress
) -> TrainingExamples:
    """Return one example for each query of `splits`, which must contain at least one query."""
    generator = np.random.default_rng(seed)
    examples = []
    for split in splits:
        for completed_count, evaluation_query in enumerate(split.evaluation_queries):
            progress(Message("Learning from the pool"), completed_count, len(split.evaluation_queries))
            examples.append(_sample_candidates(split, evaluation_query, generator))
    return _join_examples(examples, np.stack)


def concatenate_examples(example_sets: Sequence[TrainingExamples]) -> TrainingExamples:
    """Concatenate `example_sets` along the query axis."""
    return _join_examples(example_sets, np.concatenate)


def _join_examples(
    example_sets: Sequence[TrainingExamples], join_arrays: Callable[[list[FloatArray]], FloatArray]
) -> TrainingExamples:
    def join_features(feature_sets: list[FeatureArrays]) -> FeatureArrays:
        return {name: join_arrays([features[name] for features in feature_sets]) for name in feature_sets[0]}

    return TrainingExamples(
        join_features([examples.expertise for examples in example_sets]),
        join_features([examples.citations for examples in example_sets]),
        join_features([examples.practice for examples in example_sets]),
        join_arrays([examples.sampling_correction for examples in example_sets]),
        join_arrays([examples.supervisor_labels for examples in example_sets]),
        join_arrays([examples.committee_labels for examples in example_sets]),
    )
