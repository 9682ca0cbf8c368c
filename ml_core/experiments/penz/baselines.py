"""Implement the random and BM25 baselines of Penz (2021), and two-stage reranking."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ml_core.experiments.penz.dataset import ProfileCorpus, ProfileRanker, Sentences
from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.text.analyzer import STOP_WORDS, hash_string

_STEM_CACHE_SIZE = 100_000
_SCORE_CACHE_SIZE = 4000


class RandomRanker:
    """A random ranking that is determined by the seed and the abstract."""

    def __init__(self, profiles: ProfileCorpus, seed: int) -> None:
        self._profile_count, self._seed = len(profiles.reviewer_keys), seed

    def __call__(self, abstracts: Sequence[Sentences], *, is_public: bool) -> FloatArray:
        generators = (
            np.random.default_rng([self._seed, hash_string(" ".join(sentences))]) for sentences in abstracts
        )
        return (
            np.array([rng.permutation(self._profile_count) for rng in generators], np.float32)
            / self._profile_count
        )


class Bm25Ranker:
    """Okapi BM25 from rank-bm25, on lower-case Porter stems without stop words."""

    def __init__(self, profiles: ProfileCorpus, seed: int = 0) -> None:
        from nltk.stem.porter import PorterStemmer
        from rank_bm25 import BM25Okapi

        self._stem_word = lru_cache(maxsize=_STEM_CACHE_SIZE)(PorterStemmer().stem)
        self._profile_count = len(profiles.reviewer_keys)
        self.okapi = BM25Okapi(
            [self.extract_terms(sentences) or [""] for sentences in profiles.profile_sentences]
        )
        # Cache the scores per term: rank-bm25 scans all profiles for every query term, and most terms recur.
        self._get_term_scores = lru_cache(maxsize=_SCORE_CACHE_SIZE)(
            lambda term: self.okapi.get_scores([term]).astype(np.float32)
        )

    def extract_terms(self, sentences: Sentences) -> list[str]:
        words = re.findall(r"[^\W_]+", " ".join(sentences).lower())
        return [self._stem_word(word) for word in words if word not in STOP_WORDS]

    def __call__(self, abstracts: Sequence[Sentences], *, is_public: bool) -> FloatArray:
        scores = np.zeros((len(abstracts), self._profile_count), np.float32)
        for abstract_scores, sentences in zip(scores, abstracts, strict=True):
            for term in filter(self.okapi.idf.__contains__, self.extract_terms(sentences)):
                abstract_scores += self._get_term_scores(term)
        return scores


class TwoStageRanker:
    """A ranker that reorders the first stage's top `rerank_depth` profiles by the second stage's scores.

    The remaining profiles keep their first-stage order.
    """

    def __init__(self, first_stage: ProfileRanker, second_stage: ProfileRanker, rerank_depth: int) -> None:
        self._first_stage, self._second_stage, self._rerank_depth = first_stage, second_stage, rerank_depth

    def __call__(self, abstracts: Sequence[Sentences], *, is_public: bool) -> FloatArray:
        ranking = np.argsort(-self._first_stage(abstracts, is_public=is_public), axis=1, kind="stable")
        top_indices = ranking[:, : self._rerank_depth]
        second_stage_scores = np.take_along_axis(
            self._second_stage(abstracts, is_public=is_public), top_indices, axis=1
        )
        ranking[:, : self._rerank_depth] = np.take_along_axis(
            top_indices, np.argsort(-second_stage_scores, axis=1, kind="stable"), axis=1
        )
        scores: FloatArray = -np.log1p(ranking.argsort(axis=1), dtype=np.float32)
        return scores
