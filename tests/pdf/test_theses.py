"""Test extraction on the theses of theses/generate_fixtures.py and, where available, on real ones."""

import json
import re
from difflib import SequenceMatcher
from pathlib import Path

import pytest

from ml_core.pdf.errors import WARNING_MESSAGES, PdfWarningCode

FIXTURE_DIRECTORY = Path(__file__).parent / "theses"


def load_cases(directory):
    lines = (directory / "expected.jsonl").read_text(encoding="utf-8").strip().split("\n")
    return [case | {"path": directory / case["file"]} for case in map(json.loads, lines)]


def split_words(text):
    return re.findall(r"\w+", text.casefold())


GENERATED_CASES = [
    case
    for expected_path in sorted(FIXTURE_DIRECTORY.glob("*/expected.jsonl"))
    for case in load_cases(expected_path.parent)
]


@pytest.mark.parametrize("case", GENERATED_CASES, ids=lambda case: case["path"].stem)
def test_extract_thesis_returns_expected_fields_for_generated_thesis(worker_pool, case):
    result = worker_pool.extract_thesis(case["path"])
    submission = result.submission
    assert submission.title == case["title"]
    assert split_words(submission.authors[0]) == split_words(case["author"])
    assert sorted(submission.supervisors) == sorted(case["supervisors"])
    assert list(submission.keywords) == case["keywords"]
    assert [re.search(r"10\.5555/\S*\w", citation)[0] for citation in submission.references] == case["dois"]
    for field in {"degree", "student_id", "year"} & case.keys():
        assert getattr(submission, field) == case[field]
    if not case["abstract_en"] and not case["abstract_de"]:
        assert result.warnings == (WARNING_MESSAGES[PdfWarningCode.INTRODUCTION_FALLBACK],)
        assert submission.abstract_de.startswith("Straßen im Gebirge")
        return
    for actual, expected in (
        (submission.abstract, case["abstract_en"]),
        (submission.abstract_de, case["abstract_de"]),
    ):
        if case["file"].startswith("scan"):
            assert SequenceMatcher(None, split_words(actual), split_words(expected or "")).ratio() > 0.95
        else:
            assert actual.split() == (expected or "").split()


def test_extract_thesis_warns_when_supervisor_comes_from_acknowledgements(worker_pool):
    assert worker_pool.extract_thesis(FIXTURE_DIRECTORY / "first/british-thanks.pdf").warnings == (
        WARNING_MESSAGES[PdfWarningCode.SUPERVISOR_FROM_ACKNOWLEDGEMENTS],
    )


def test_extract_thesis_returns_all_authors_and_no_warning_for_paper(worker_pool):
    result = worker_pool.extract_thesis(FIXTURE_DIRECTORY / "first/paper-no-heading.pdf")
    assert result.submission.authors == ("Ben Falk", "Cem Aydin", "Ada Roth")
    assert result.warnings == ()


def test_extract_thesis_returns_expected_fields_for_real_theses(worker_pool, shared):
    for case in load_cases(shared / "data" / "pdfs"):
        submission = worker_pool.extract_thesis(case["path"]).submission
        title_words = split_words(case["title"])
        assert split_words(submission.title)[: len(title_words)] == title_words
        assert split_words(submission.authors[0])[-1] == split_words(case["author"])[-1]
        assert submission.supervisors[:1] == ((case["supervisor"],) if case["supervisor"] else ())
        assert submission.references
        for actual, expected in (
            (submission.abstract, case["abstract_en"]),
            (submission.abstract_de, case["abstract_de"]),
        ):
            if expected:
                assert (
                    SequenceMatcher(None, split_words(actual), split_words(expected), autojunk=False).ratio()
                    > 0.98
                )
