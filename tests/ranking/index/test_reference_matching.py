from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.records import PoolWork, Submission, Work
from ml_core.ranking.index import reference_matching
from ml_core.services.search import suggest_reviewers

ABSTRACT = "We study how cracks grow in welded steel girders of road bridges under heavy traffic and frost."


def create_paper(author, title, doi, references=(), year=2020):
    return Work(kind="publication", title=title, authors=(author,), doi=doi, year=year, references=references)


@pytest.fixture
def citation_workspace(workspace):
    works = [
        create_paper("Ada Müller", "Fatigue of welded girders: a long-term study", "10.5555/girders"),
        create_paper(
            "Ben Falk",
            "Crack growth in bridges",
            "10.5555/cracks",
            ("10.5555/outside.1", "10.5555/outside.2"),
        ),
        create_paper("Cleo Wolf", "Corrosion of steel decks", "10.5555/decks"),
        create_paper(
            "Dan Berg", "A survey of bridge damage", "10.5555/survey", ("10.5555/girders", "10.5555/decks")
        ),
        create_paper("Eva Lind", "Steel", "10.5555/steel", year=2011),
        create_paper("Finn Holz", "Timber roofs in the Alps", "10.5555/timber"),
    ]
    workspace.store.add_records(works, "papers.csv")
    workspace.refresh_index()
    return workspace


def resolve_dois(workspace, *references):
    ranker = workspace.ranker_manager.get_ranker()
    documents, _ = reference_matching.resolve_references(ranker.index, references, ranker.lookup_works)
    return [
        pool_work.work.doi for pool_work in ranker.lookup_works(ranker.index.work_keys[documents].tolist())
    ]


def test_resolve_references_finds_work_in_any_citation_style(citation_workspace):
    for entry in (
        "10.5555/GIRDERS",
        "https://doi.org/10.5555%2Fgirders",
        "[3] A. Müller. Something else. Journal 4, 2020. doi:10.5555/girders.",
        "Mueller, A. (2020). Fatigue of Welded Girders. J. Bridges 12, 1-9.",
        "[Mül20] Ada Müller: „Fatigue of wel- ded girders – a long-term study“, 2020",
    ):
        assert resolve_dois(citation_workspace, entry) == ["10.5555/girders"], entry


def test_resolve_references_rejects_title_without_matching_author_or_year(citation_workspace):
    assert not resolve_dois(citation_workspace, "Smith, J. (2020). Fatigue of welded girders. Other Journal.")
    assert not resolve_dois(citation_workspace, "E. Lind. Steel in the Middle Ages. 2019.")
    assert resolve_dois(citation_workspace, "E. Lind. Steel. Springer, 2011.") == ["10.5555/steel"]


def test_suggest_reviewers_reports_citation_signals(citation_workspace):
    references = ("10.5555/girders", "doi:10.5555/outside.1", "10.5555/outside.2")
    result = suggest_reviewers(citation_workspace, Submission(abstract=ABSTRACT, references=references))
    signals = {
        suggestion.reviewer.person.name: [str(signal) for signal in suggestion.signals]
        for suggestion in result.suggestions
    }
    assert "cited once" in signals["Ada Müller"]
    assert "2 shared references" in signals["Ben Falk"]
    assert "cited along with the thesis's references" in signals["Cleo Wolf"]
    assert signals["Finn Holz"] == ["no closely related work"]


def test_compute_scores_increases_only_for_related_reviewers(citation_workspace):
    ranker = citation_workspace.ranker_manager.get_ranker()

    def compute_scores(*references):
        (query,) = ranker.build_queries([Submission(abstract=ABSTRACT, references=references)], [()])
        return ranker.extract_features(query).compute_scores(ranker.weights)

    assert np.array_equal(compute_scores("10.5555/unknown", "Nobody. Nothing. 1999."), compute_scores())
    score_differences = compute_scores("10.5555/timber") - compute_scores()
    (cited_index,) = ranker.index.find_reviewer_indices(
        citation_workspace.store.find_reviewer_keys("Finn Holz")
    )
    assert score_differences[cited_index] > 0 and not np.delete(score_differences, cited_index).any()


@given(st.lists(st.text()))
def test_hash_references_returns_at_most_one_hash_per_entry(references):
    assert len(reference_matching.hash_references(references)) <= len(references)


@given(st.lists(st.lists(st.text("abäß1", min_size=1, max_size=9), min_size=1, max_size=6), max_size=4))
def test_title_candidates_are_keys_of_all_word_sequences(word_lists):
    def hash_title(words):
        work = Work(id="1", title=" ".join(words))
        return reference_matching.hash_citation_keys(PoolWork(key=1, work=work, people=())).item()

    word_lists = [reference_matching._extract_words(" ".join(words)) for words in word_lists]
    for words, hashes in zip(word_lists, reference_matching._hash_title_candidates(word_lists), strict=True):
        ranges = combinations(range(len(words) + 1), 2)
        assert set(hashes.tolist()) == {hash_title(words[start:end]) for start, end in ranges}
