"""Limit the amount of text that reviewers are ranked for."""

from dataclasses import replace

from ml_core.common.errors import UserError
from ml_core.domain.records import Submission

MAX_QUERY_CHARACTERS = 200_000
MAX_QUERY_REFERENCES = 5000
_MAX_ERROR_EXCERPT_LENGTH = 60


def _is_oversized(submission: Submission) -> bool:
    texts = (submission.title, submission.abstract, submission.abstract_de, *submission.keywords)
    return sum(map(len, texts)) > MAX_QUERY_CHARACTERS or len(submission.references) > MAX_QUERY_REFERENCES


def check_query_size(submission: Submission) -> None:
    """Raise `UserError` if `submission` exceeds `MAX_QUERY_CHARACTERS` or `MAX_QUERY_REFERENCES`."""
    if _is_oversized(submission):
        text = submission.title or submission.abstract or submission.abstract_de
        raise UserError(
            "“{thesis}” has far more than an abstract: the limits are {characters} characters and "
            "{references} references. Use the abstract alone.",
            thesis=text[:_MAX_ERROR_EXCERPT_LENGTH],
            characters=MAX_QUERY_CHARACTERS,
            references=MAX_QUERY_REFERENCES,
        )


def truncate_query(submission: Submission) -> Submission:
    """Cut the texts and references of an oversized `submission` to the limits."""
    if not _is_oversized(submission):
        return submission
    max_length = MAX_QUERY_CHARACTERS // 4
    return replace(
        submission,
        title=submission.title[:max_length],
        abstract=submission.abstract[:max_length],
        abstract_de=submission.abstract_de[:max_length],
        keywords=tuple(filter(None, "\n".join(submission.keywords)[:max_length].split("\n"))),
        references=submission.references[:MAX_QUERY_REFERENCES],
    )
