"""Define the input of an import, its summary and its history entry."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import PoolRecord

type WriteOutcome = Literal["added", "updated", "unchanged"]

_PROGRESS_INTERVAL = 200


@dataclass(frozen=True, slots=True)
class ImportFile:
    """The records of the file `name`, and a message for each row that could not be read."""

    name: str
    records: Sequence[PoolRecord]
    skip_reasons: Sequence[Message] = ()


@dataclass(frozen=True, slots=True)
class RecordMerge:
    """An incoming record that an import joined with an existing one. `token` identifies it for a split."""

    kind: Literal["person", "work"]
    token: str
    reason: Message
    incoming_label: str
    existing_label: str

    @property
    def message(self) -> Message:
        return Message(
            "Merged “{incoming}” with “{existing}”. {reason}.",
            incoming=self.incoming_label,
            existing=self.existing_label,
            reason=self.reason,
        )


@dataclass(frozen=True, slots=True)
class ImportSummary:
    """The record counts of an import. `skip_reasons` has one message for each skipped record."""

    added_count: int = 0
    updated_count: int = 0
    unchanged_count: int = 0
    skip_reasons: tuple[Message, ...] = ()
    # A merged record is also counted as added or updated.
    merges: tuple[RecordMerge, ...] = field(default=(), compare=False)
    # The key of the history entry. None for a preview and a sync.
    import_key: int | None = field(default=None, compare=False)

    def __add__(self, other: ImportSummary) -> ImportSummary:
        return ImportSummary(
            self.added_count + other.added_count,
            self.updated_count + other.updated_count,
            self.unchanged_count + other.unchanged_count,
            (*self.skip_reasons, *other.skip_reasons),
            (*self.merges, *other.merges),
            self.import_key or other.import_key,
        )

    @classmethod
    def from_outcomes(
        cls, outcomes: Iterable[WriteOutcome], step: Message, total_count: int, progress: ProgressCallback
    ) -> ImportSummary:
        """Consume and count `outcomes`, reporting to `progress`."""
        counts: Counter[WriteOutcome] = Counter()
        for completed_count, outcome in enumerate(outcomes):
            counts[outcome] += 1
            if completed_count % _PROGRESS_INTERVAL == 0:
                progress(step, completed_count, total_count)
        return cls(counts["added"], counts["updated"], counts["unchanged"])

    def to_json(self) -> dict[str, Any]:
        """Return the form that the import history stores."""
        return {
            "counts": [self.added_count, self.updated_count, self.unchanged_count],
            "skipped": [reason.to_json() for reason in self.skip_reasons],
            "merges": [
                [merge.kind, merge.token, merge.reason.to_json(), merge.incoming_label, merge.existing_label]
                for merge in self.merges
            ],
        }

    @classmethod
    def from_json(cls, encoded: Mapping[str, Any]) -> ImportSummary:
        """Decode the result of `to_json`."""
        added_count, updated_count, unchanged_count = encoded["counts"]
        merges = tuple(
            RecordMerge(kind, token, Message.from_json(reason), *labels)
            for kind, token, reason, *labels in encoded["merges"]
        )
        skip_reasons = tuple(map(Message.from_json, encoded["skipped"]))
        return cls(added_count, updated_count, unchanged_count, skip_reasons, merges)

    @property
    def record_count(self) -> int:
        """The number of records that were not skipped."""
        return self.added_count + self.updated_count + self.unchanged_count

    @property
    def message(self) -> Message:
        return Message(
            "Added: {added}. Updated: {updated}. Unchanged: {unchanged}. Skipped: {skipped}.",
            added=self.added_count,
            updated=self.updated_count,
            unchanged=self.unchanged_count,
            skipped=len(self.skip_reasons),
        )


@dataclass(frozen=True, slots=True)
class ImportHistoryEntry:
    """A past import of one or more files. `imported_at` is in local time."""

    key: int
    imported_at: datetime
    file_names: tuple[str, ...]
    summary: ImportSummary
