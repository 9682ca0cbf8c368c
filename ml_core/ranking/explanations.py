"""Build suggestions from a ranking, with evidence, snippets, highlights and signals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ml_core.common.messages import Message, join_with_commas
from ml_core.domain.fit_levels import classify_fit
from ml_core.domain.records import Conflict, Evidence, Person, RankingMode, Reviewer, Role, Suggestion, Work
from ml_core.german import is_german
from ml_core.ranking.evidence import ReviewerEvidence
from ml_core.ranking.highlights import TermHighlighter
from ml_core.ranking.ranker import Ranking
from ml_core.ranking.scoring import QueryFeatures

_MAX_SNIPPET_LENGTH = 220
_MAX_FALLBACK_TITLE_LENGTH = 120
# The number of sentences or keywords that are searched for query terms.
_MAX_SEGMENT_COUNT = 60
_MAX_SNIPPET_KEYWORD_COUNT = 8
_LANGUAGE_SAMPLE_LENGTH = 150
# Whitespace is collapsed in a prefix of this many times the output length.
_TRUNCATION_PREFIX_FACTOR = 4
_MAX_SHARED_TERM_COUNT = 4
_MIN_INACTIVE_YEARS = 4
_MIN_RELATED_WORK_COUNT = 4
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])\s+(?=[A-ZÄÖÜ])|\n+")


def build_suggestions(
    ranking: Ranking, reviewers: Mapping[int, Reviewer], conflicts: Mapping[int, tuple[Conflict, ...]]
) -> list[Suggestion]:
    """Return a suggestion for each of `reviewers`, in the same order. They need not be in `ranking`."""
    ranker = ranking.ranker
    indices = ranker.index.find_reviewer_indices(reviewers)
    index_by_key = dict(zip(ranker.index.reviewer_keys[indices].tolist(), indices.tolist(), strict=True))
    evidence = ranking.get_evidence(np.sort(indices)) if len(indices) else None
    evidence_keys = {
        key: evidence.find_nearest_works(index, only_close=True)
        for key, index in index_by_key.items()
        if evidence
    }
    # Without a close work or a profile, terms that the nearest works share with the query explain a card.
    nearest_keys = {
        key: evidence.find_nearest_works(index, only_close=False)
        for key, index in index_by_key.items()
        if evidence and not (evidence_keys[key] or reviewers[key].person.profile)
    }
    work_keys = set(chain(*evidence_keys.values(), *nearest_keys.values()))
    pool_works = {pool_work.key: pool_work for pool_work in ranker.lookup_works(work_keys)}
    highlighter = TermHighlighter(ranking.query, ranker.index)
    lifted_keys = _find_lifted_keys(ranking)
    suggestions = []
    for key, reviewer in reviewers.items():
        # The index may be stale: the work may since have been deleted or unassigned from this reviewer.
        evidence_works = [
            (pool_works[work_key].work, role)
            for work_key in evidence_keys.get(key, ())
            if work_key in pool_works and (role := dict(pool_works[work_key].people).get(key))
        ]
        snippet, highlight_terms = _build_snippet(
            reviewer.person, [work for work, _ in evidence_works], highlighter
        )
        fit, signals = 0.0, [Message("no profile or works in the pool")]
        order_reason = None
        if evidence and key in index_by_key:
            fit = ranking.get_fit_score(key)
            signals = _collect_signals(ranking, evidence, index_by_key[key])
            nearest_works = [
                pool_works[work_key].work
                for work_key in nearest_keys.get(key, ())
                if work_key in pool_works and key in dict(pool_works[work_key].people)
            ]
            if terms := _find_shared_terms(nearest_works, highlighter):
                signals.append(Message("shared terms: {terms}", terms=", ".join(terms)))
            if key in lifted_keys:
                order_reason = _explain_practice_lift(ranking.features, index_by_key[key])
        suggestions.append(
            Suggestion(
                reviewer=reviewer,
                score=ranking.get_score(key),
                fit=fit,
                fit_level=classify_fit(fit),
                evidence=tuple(_build_evidence(work, role, highlighter) for work, role in evidence_works),
                snippet=snippet,
                highlight_terms=highlight_terms,
                signals=tuple(signals),
                conflicts=conflicts.get(key, ()),
                order_reason=order_reason,
            )
        )
    return suggestions


def _find_lifted_keys(ranking: Ranking) -> set[int]:
    """Return the reviewers whom the practice order ranks above a reviewer with a higher fit."""
    if ranking.mode != RankingMode.PRACTICE:
        return set()
    best_remaining_fits = np.maximum.accumulate(ranking.fit_scores[::-1])[::-1]
    return set(ranking.reviewer_keys[ranking.fit_scores < best_remaining_fits].tolist())


def _explain_practice_lift(features: QueryFeatures, reviewer_index: int) -> Message | None:
    """Return what lifted the reviewer. Return None if an external scorer did, rather than practice."""
    extractor = features.practice_extractor
    signals = extractor.explain_signals(reviewer_index) or extractor.explain_indirect_signals(reviewer_index)
    if not signals:
        return None
    reasons = join_with_commas(signals)
    return Message("Moved up by the practice order: {reasons}.", reasons=reasons)


def _find_shared_terms(works: Sequence[Work], highlighter: TermHighlighter) -> list[str]:
    """Return the query's subject terms that occur in the most titles and keywords of `works`."""
    term_counts = Counter(
        term.lower()
        for work in works
        for term in highlighter.find_terms(". ".join((work.title, *work.keywords)), _is_english(work))
    )
    return [term for term, _ in term_counts.most_common(_MAX_SHARED_TERM_COUNT)]


def _is_english(work: Work) -> bool:
    """Detect English from the start of the abstract, which saves a lexicon lookup per title word."""
    sample = work.abstract[:_LANGUAGE_SAMPLE_LENGTH]
    return bool(sample) and not work.abstract_de and not is_german(sample)


def _truncate_text(text: str, max_length: int) -> str:
    """Return `text` as one line, cut at a word. `textwrap.shorten` took a seventh of this module's time."""
    line = " ".join(text[: _TRUNCATION_PREFIX_FACTOR * max_length].split())
    if len(line) <= max_length:
        return line
    return line[: max_length - 1].rsplit(" ", 1)[0][: max_length - 2] + " …"


def _build_evidence(work: Work, role: Role, highlighter: TermHighlighter) -> Evidence:
    title = work.title or _truncate_text(work.abstract or work.abstract_de, _MAX_FALLBACK_TITLE_LENGTH)
    matched_terms = highlighter.find_terms(title, _is_english(work))
    return Evidence(title=title, year=work.year, role=role, matched_terms=matched_terms)


def _build_snippet(
    person: Person, works: Sequence[Work], highlighter: TermHighlighter
) -> tuple[str, tuple[str, ...]]:
    """Return a snippet and its words to highlight.

    The snippet is the profile from its best-matching sentence on or, without a profile, a list of keywords.
    """
    sentences = list(filter(None, _SENTENCE_BOUNDARY.split(person.profile.strip())))[:_MAX_SEGMENT_COUNT]
    if sentences:
        is_english = not is_german(person.profile)
        matches = [highlighter.find_terms(sentence, is_english) for sentence in sentences]
        best_index = max(range(len(sentences)), key=lambda index: len(matches[index]))
        text = " ".join(sentences if len(person.profile) <= _MAX_SNIPPET_LENGTH else sentences[best_index:])
    else:
        all_keywords = person.keywords or [keyword for work in works for keyword in work.keywords]
        keywords = list({keyword.casefold(): keyword for keyword in all_keywords}.values())
        keywords = keywords[:_MAX_SEGMENT_COUNT]
        is_english = not person.keywords and all(map(_is_english, works))
        matches = [highlighter.find_terms(", ".join(keywords), is_english)]
        keywords.sort(key=lambda keyword: not any(word in keyword for word in matches[0]))
        text = ", ".join(keywords[:_MAX_SNIPPET_KEYWORD_COUNT])
    snippet = _truncate_text(text, _MAX_SNIPPET_LENGTH)
    return snippet, tuple(dict.fromkeys(word for words in matches for word in words if word in snippet))


def _collect_signals(ranking: Ranking, evidence: ReviewerEvidence, reviewer_index: int) -> list[Message]:
    signals = _explain_activity(evidence, reviewer_index)
    if ranking.summary and ranking.summary.citation_extractor:
        signals += ranking.summary.citation_extractor.explain_signals(reviewer_index)
    if ranking.mode == RankingMode.PRACTICE:
        signals += ranking.features.practice_extractor.explain_signals(reviewer_index)
    return signals


def _explain_activity(evidence: ReviewerEvidence, reviewer_index: int) -> list[Message]:
    """Return the signals on how plentiful and how recent the reviewer's close works are."""
    statistics, related_count = evidence.statistics, evidence.count_close_works(reviewer_index)
    signals = []
    if related_count == 0:
        signals.append(Message("no closely related work"))
    elif related_count and related_count >= _MIN_RELATED_WORK_COUNT:
        signals.append(Message("{count} related works", count=related_count))
    index, links = statistics.index, statistics.get_link_slice(reviewer_index)
    is_inactive = statistics.link_age_years[links].min() >= _MIN_INACTIVE_YEARS
    if is_inactive and (latest_year := int(index.years[index.link_documents[links]].max())):
        signals.append(Message("latest work from {year}", year=latest_year))
    return signals
