from dataclasses import replace

import numpy as np
import pytest

from ml_core.domain.records import RankingMode, Submission
from ml_core.ranking import retrieval, scoring
from ml_core.ranking.features.expertise import ExpertiseFeatureExtractor
from ml_core.ranking.lru_cache import LruCache
from ml_core.services import search

HEAD_COUNT = 6


@pytest.fixture
def submissions():
    return [
        Submission(title=sample.title, abstract=sample.abstract)
        for sample in search.load_sample_submissions()
    ]


@pytest.fixture
def enable_retrieval(demo, monkeypatch):
    def set_limits():
        monkeypatch.setattr(demo.ranker_manager.get_ranker(), "summary_cache", LruCache(100))
        monkeypatch.setattr(retrieval, "MAX_EXHAUSTIVE_LINK_COUNT", 0)
        monkeypatch.setattr(retrieval, "RETRIEVED_COUNT", 15)
        monkeypatch.setattr(scoring, "HEAD_COUNT", HEAD_COUNT)

    return set_limits


def test_ranking_head_is_prefix_of_all_reviewers(demo, submissions, enable_retrieval):
    enable_retrieval()
    for ranking in search.iter_rankings(demo, submissions):
        head, head_count = ranking.head, len(ranking.head.reviewer_keys)
        assert 0 < head_count <= HEAD_COUNT
        for head_values, all_values in zip(head, ranking.score_all_reviewers(), strict=True):
            assert head_values.tolist() == all_values[:head_count].tolist()
        keys = list(ranking.iter_reviewer_keys())
        assert sorted(keys) == sorted(demo.store.get_reviewer_snapshot().eligible_keys)
        assert list(map(ranking.get_fit_score, keys)) == ranking.fit_scores.tolist()
        assert list(map(ranking.get_score, keys)) == ranking.scores.tolist()
        assert (np.diff(ranking.fit_scores) <= 0).all()


def test_rank_reviewers_keeps_best_reviewer_with_retrieval(demo, submissions, enable_retrieval):
    expected = [ranking.reviewer_keys[0] for ranking in search.iter_rankings(demo, submissions)]
    enable_retrieval()
    assert [ranking.reviewer_keys[0] for ranking in search.iter_rankings(demo, submissions)] == expected


def test_candidate_features_equal_exhaustive_features(demo, submissions, enable_retrieval):
    expected_features = search.rank_reviewers(demo, submissions[0]).features.expertise_features
    enable_retrieval()
    extractor = search.rank_reviewers(demo, submissions[0]).features.expertise_extractor
    assert not extractor.is_exhaustive
    for name, values in expected_features.items():
        assert extractor.candidate_features[name] == pytest.approx(values[extractor.candidates], abs=1e-6), (
            name
        )


def test_suggest_reviewers_scores_only_candidates_without_filter(
    demo, submissions, enable_retrieval, monkeypatch
):
    demo.ranker_manager.get_ranker()
    enable_retrieval()
    monkeypatch.delattr(ExpertiseFeatureExtractor, "all_features")
    assert len(search.suggest_reviewers(demo, submissions[0], max_results=3).suggestions) == 3


@pytest.mark.parametrize("mode", RankingMode)
def test_suggest_reviewers_gives_same_fit_outside_candidates(demo, submissions, enable_retrieval, mode):
    enable_retrieval()
    ranking = search.rank_reviewers(demo, submissions[0])
    last_key = int(ranking.reviewer_keys[-1])
    unit = demo.store.get_reviewers()[last_key].unit
    suggestions = search.suggest_reviewers(demo, submissions[0], ranking_mode=mode, unit=unit).suggestions
    fits = {suggestion.reviewer.key: suggestion.fit for suggestion in suggestions}
    assert last_key in fits
    assert fits == {key: ranking.get_fit_score(key) for key in fits}


def test_rank_reviewers_returns_probabilities_if_no_candidate_is_eligible(
    demo, submissions, enable_retrieval
):
    enable_retrieval()
    ranking = search.rank_reviewers(demo, submissions[0])
    ranker, candidates = ranking.ranker, ranking.features.expertise_extractor.candidates
    other_keys = np.delete(ranker.index.reviewer_keys, candidates)
    other_ranking = ranker.rank_reviewers(ranking.query, other_keys, RankingMode.EXPERTISE)
    assert sorted(other_ranking.iter_reviewer_keys()) == other_keys.tolist()
    assert np.exp(other_ranking.scores).sum() == pytest.approx(1)


def test_suggest_reviewers_ranks_cited_reviewer_outside_candidates(demo, submissions, enable_retrieval):
    enable_retrieval()
    ranking = search.rank_reviewers(demo, submissions[0])
    index = ranking.ranker.index
    other_keys = np.delete(index.reviewer_keys, ranking.summary.candidates).tolist()
    key, work = next(
        (key, pool_work.work)
        for key in other_keys
        for pool_work in demo.store.get_reviewer_works(key)
        if pool_work.work.authors
    )
    citation = f"{work.authors[0]} ({work.year}). {work.title}."
    cited_ranking = search.rank_reviewers(demo, replace(submissions[0], references=(citation,)))
    assert key in index.reviewer_keys[cited_ranking.summary.candidates]
    assert cited_ranking.get_score(key) > ranking.get_score(key)
    (suggestion,) = search.build_suggestions(demo, cited_ranking, [key])
    assert "cited once" in map(str, suggestion.signals)


@pytest.mark.parametrize("mode", RankingMode)
def test_iter_rankings_equals_single_uncached_rankings(demo, submissions, enable_retrieval, mode):
    enable_retrieval()
    expected = [search.rank_reviewers(demo, item, mode).score_all_reviewers() for item in submissions]
    enable_retrieval()
    # The second half comes from the cache.
    rankings = search.iter_rankings(demo, submissions * 2, mode, scores_all=True)
    for ranking, expected_reviewers in zip(rankings, expected * 2, strict=True):
        assert ranking.reviewer_keys.tolist() == expected_reviewers.reviewer_keys.tolist()
        assert ranking.scores == pytest.approx(expected_reviewers.scores)
        assert ranking.fit_scores == pytest.approx(expected_reviewers.fit_scores)
