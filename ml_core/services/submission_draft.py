"""Track the edit state of a submission, and detect when the user replaces it with another one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from ml_core.domain.exam_periods import NO_PERIOD
from ml_core.domain.records import CUMULATIVE_FIELD_NAMES, Submission

# Ten times the length of a long abstract. A whole thesis would make the text editor slow.
MAX_ABSTRACT_LENGTH = 50_000

_ABSTRACT_FIELDS = ("abstract", "abstract_de")
_EDITABLE_FIELDS = ("title", *_ABSTRACT_FIELDS, "supervisors", "authors", "department", "keywords")
# A shorter text is a query, which the next query overwrites.
_MIN_ABSTRACT_WORD_COUNT = 8
# A shorter text is too incomplete to be classified as another submission.
_MIN_REPLACEMENT_WORD_COUNT = 3
_WORD_PATTERN = re.compile(r"\w{4,}")


@dataclass(frozen=True, slots=True)
class DraftSnapshot:
    """An immutable copy of a draft's content. `shortlist` holds (reviewer key, note) pairs in order."""

    submission: Submission
    shortlist: tuple[tuple[int, str], ...]


class SubmissionDraft:
    """A submission and its shortlist while they are being edited.

    The baseline is the last state that certainly belongs to this submission. Fields overwritten since
    then move to a new draft if the abstract is replaced.
    """

    def __init__(
        self,
        submission: Submission,
        shortlist: Mapping[int, str] | None = None,
        *,
        is_persisted: bool = False,
        period: str = NO_PERIOD,
    ) -> None:
        self._current = self._baseline = submission
        self.shortlist = dict(shortlist or {})
        # Only the write thread assigns these four.
        self.period = period
        self.id = submission.id
        self.is_persisted = is_persisted
        self.saved_snapshot = DraftSnapshot(submission, tuple(self.shortlist.items()))

    @property
    def submission(self) -> Submission:
        return replace(self._current, id=self.id)

    @property
    def is_dirty(self) -> bool:
        return self.saved_snapshot != self.create_snapshot()

    @property
    def has_text(self) -> bool:
        current = self._current
        return bool(current.title or current.abstract or current.abstract_de or current.keywords)

    @property
    def _submission_to_save(self) -> Submission:
        """The current state, or an earlier one if the text was cleared, as it is before a paste."""
        if self.has_text and (_has_abstract(self._current) or not _has_abstract(self._baseline)):
            return self._current
        return self._baseline if self.is_persisted or self.shortlist else self.saved_snapshot.submission

    def create_snapshot(self) -> DraftSnapshot:
        """Return the content to save."""
        return DraftSnapshot(self._submission_to_save, tuple(self.shortlist.items()))

    def mark_saved(self, submission_id: str, snapshot: DraftSnapshot) -> None:
        """Record that `snapshot` was committed under `submission_id`."""
        self.id, self.is_persisted, self.saved_snapshot = submission_id, True, snapshot

    def has_same_content(self, stored_draft: SubmissionDraft) -> bool:
        """Return True if the content to save, including shortlist order, equals that of `stored_draft`."""
        is_same_submission = replace(self._submission_to_save, id=self.id) == stored_draft.submission
        return is_same_submission and list(self.shortlist.items()) == list(stored_draft.shortlist.items())

    def commit_baseline(self) -> None:
        """Accept the edits so far as corrections of this submission. Cleared abstracts stay uncommitted."""
        if self._submission_to_save is self._current:
            cleared_fields = [name for name in _ABSTRACT_FIELDS if not getattr(self._current, name)]
            self._baseline = replace(self._current, **_get_values(self._baseline, cleared_fields))

    def apply_edit(self, **values: Any) -> SubmissionDraft:
        """Set the fields in `values`, and return the draft to continue with.

        If the edit starts another submission, the overwritten fields are reverted and a new draft returned.
        """
        self._current = edited = replace(self._current, **values)
        old_texts, new_texts = _get_field_texts(self._baseline), _get_field_texts(edited)
        replaced_fields = [
            name for name in _EDITABLE_FIELDS if not _retains_most_words(old_texts[name], new_texts[name])
        ]
        if not self._is_new_submission(old_texts, new_texts, replaced_fields):
            extended_fields = [
                name
                for name in _EDITABLE_FIELDS
                if name not in replaced_fields and len(new_texts[name]) >= len(old_texts[name])
            ]
            self._baseline = replace(self._baseline, **_get_values(edited, extended_fields))
            return self
        added_abstracts = [name for name in _ABSTRACT_FIELDS if new_texts[name] and not old_texts[name]]
        moved_fields = [*replaced_fields, *added_abstracts]
        self._current = replace(edited, **_get_values(self._baseline, moved_fields))
        return SubmissionDraft(Submission()).apply_edit(**_get_values(edited, moved_fields))

    def _is_new_submission(
        self, old_texts: dict[str, str], new_texts: dict[str, str], replaced_fields: list[str]
    ) -> bool:
        if not any(old_texts[name] for name in _ABSTRACT_FIELDS):
            has_new_abstract = any(new_texts[name] for name in _ABSTRACT_FIELDS)
            return bool(self.shortlist) and "title" in replaced_fields and has_new_abstract
        return any(
            name in replaced_fields
            and (self.shortlist or len(_extract_words(old_texts[name])) >= _MIN_ABSTRACT_WORD_COUNT)
            and len(_extract_words(new_texts[name])) >= _MIN_REPLACEMENT_WORD_COUNT
            and not _retains_most_words(new_texts[name], old_texts[name])
            for name in _ABSTRACT_FIELDS
        )

    def fill_empty_fields(self, source: Submission) -> None:
        """Copy the values of `source` into the fields that are empty, and extend the cumulative ones."""
        changed_values = get_changed_values(self._current, source)
        new_values = {
            name: value for name, value in changed_values.items() if not getattr(self._current, name)
        }
        for name in CUMULATIVE_FIELD_NAMES:
            new_values[name] = tuple(dict.fromkeys((*getattr(self._current, name), *getattr(source, name))))
        self._current = self._baseline = replace(self._current, **new_values)

    def merge_draft(self, split_draft: SubmissionDraft) -> None:
        """Take over the fields and shortlist of `split_draft`, undoing a split made by `apply_edit`."""
        values = {
            name: value for name in _EDITABLE_FIELDS if (value := getattr(split_draft.submission, name))
        }
        self._current = replace(self._current, **values)
        self.shortlist |= split_draft.shortlist
        self.commit_baseline()


def get_changed_values(old: Submission, new: Submission) -> dict[str, Any]:
    """Return the field values of `new` that differ from `old`, except `id`."""
    values = _get_values(new, [field.name for field in fields(Submission) if field.name != "id"])
    return {name: value for name, value in values.items() if value != getattr(old, name)}


def _get_values(submission: Submission, field_names: list[str]) -> dict[str, Any]:
    return {name: getattr(submission, name) for name in field_names}


def _get_field_texts(submission: Submission) -> dict[str, str]:
    values = _get_values(submission, list(_EDITABLE_FIELDS))
    return {name: value if isinstance(value, str) else "; ".join(value) for name, value in values.items()}


def _has_abstract(submission: Submission) -> bool:
    return bool(submission.abstract or submission.abstract_de)


def _extract_words(text: str) -> set[str]:
    return set(_WORD_PATTERN.findall(text.casefold()))


def _retains_most_words(old_text: str, new_text: str) -> bool:
    """Return True if `new_text` contains `old_text` or more than half of its words.

    Two different abstracts from one discipline share far less than half of their words.
    """
    old_words = _extract_words(old_text)
    return old_text in new_text or 2 * len(old_words & _extract_words(new_text)) > len(old_words)
