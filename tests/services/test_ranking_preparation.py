import shutil
from dataclasses import replace
from unittest.mock import patch

import pytest

from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.common.progress import ignore_progress
from ml_core.domain.records import Work
from ml_core.ranking import query_embeddings, scoring
from ml_core.ranking.similarity import DocumentSimilarities
from ml_core.ranking.text.analyzer import AnalyzedText
from ml_core.services import boards, search
from ml_core.services.frozen_evidence import record_missing_evidence
from ml_core.services.ranking_preparation import RankingPrefetcher, prepare_proposal
from ml_core.services.submission_files import read_submissions_from_path
from ml_core.store import submissions


def test_preview_boards_encodes_only_changed_submissions_after_preparation(demo):
    samples = search.load_sample_submissions()
    prepare_proposal(demo, samples)
    samples[0] = replace(samples[0], title="Fatigue of welded bridges")
    with patch.object(demo.encoder, "encode_documents", wraps=demo.encoder.encode_documents) as encode:
        reports = boards.preview_boards(demo, samples)
    assert all(report.members for report in reports)
    assert [call.args[0] for call in encode.call_args_list] == [[AnalyzedText.from_document(samples[0])]]


def test_encode_queries_evicts_least_recently_used_embedding(demo, monkeypatch):
    monkeypatch.setattr(query_embeddings, "MAX_CACHED_QUERY_COUNT", 2)
    bridge, heart, graph = (AnalyzedText(body=word) for word in ("bridge", "heart", "graph"))
    with patch.object(demo.encoder, "encode_documents", wraps=demo.encoder.encode_documents) as encode:
        for texts in ([bridge, heart, heart], [bridge], [graph], [bridge, heart]):
            embeddings = query_embeddings.encode_queries(demo.encoder, texts)
    assert [call.args[0] for call in encode.call_args_list] == [[bridge, heart], [graph], [heart]]
    assert (embeddings == demo.encoder.encode_documents([bridge, heart])).all()


@pytest.fixture
def scored_queries(demo, monkeypatch):
    """The queries whose features are computed from now on."""
    demo.refresh_index()
    queries = []

    def record_query(statistics, query, *arguments):
        queries.append(query)
        return DocumentSimilarities(statistics, query, *arguments)

    monkeypatch.setattr(scoring, "DocumentSimilarities", record_query)
    return queries


def test_boards_are_proposed_and_explained_with_one_scoring_per_thesis(demo, period, scored_queries):
    saved_submissions = submissions.list_submissions(demo.store, period)
    prepare_proposal(demo, [saved.submission for saved in saved_submissions])
    boards.propose_boards(demo, period)
    confirmed = boards.confirm_boards(demo, [saved.id for saved in saved_submissions]).result.changes
    assert record_missing_evidence(demo) == len(confirmed) > 0
    assert len(scored_queries) == len(saved_submissions)


def test_ranking_prefetcher_scores_pdfs_while_reading(demo, tmp_path, scored_queries):
    shutil.copy(SAMPLE_PDF_PATH, tmp_path)
    prefetcher = RankingPrefetcher(demo, ignore_progress)
    read_submissions, _ = read_submissions_from_path(demo, tmp_path, on_read=prefetcher)
    assert len(scored_queries) == 1
    (report,) = boards.preview_boards(demo, read_submissions)
    assert (len(report.members), len(scored_queries)) == (2, 1)


def test_suggest_reviewers_ignores_cached_ranking_after_pool_change(demo):
    sample = search.load_sample_submissions()[0]
    name = search.suggest_reviewers(demo, sample).suggestions[-1].reviewer.person.name
    work = Work(kind="publication", title=sample.title, abstract=sample.abstract, year=2026, authors=(name,))
    demo.store.add_records([work], "papers")
    demo.refresh_index(adapt_weights=False)
    assert search.suggest_reviewers(demo, sample).suggestions[0].evidence[0].title == sample.title
