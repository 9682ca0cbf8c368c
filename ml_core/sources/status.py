"""Store the result of each source's last sync. This module imports no network library."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, field

from ml_core.common.messages import Message
from ml_core.sources.errors import (
    API_KEY_REJECTED_MESSAGE,
    API_KEY_REQUIRED_MESSAGE,
    API_QUOTA_EXCEEDED_MESSAGE,
    SyncErrorCode,
)
from ml_core.sources.settings import SourceSettings
from ml_core.store import settings

if TYPE_CHECKING:
    from ml_core.store import Store

STALE_AFTER_DAYS = 30
_ERROR_CODE_BY_MESSAGE: dict[object, SyncErrorCode] = {
    API_KEY_REQUIRED_MESSAGE: SyncErrorCode.API_KEY_REQUIRED,
    API_KEY_REJECTED_MESSAGE: SyncErrorCode.API_KEY_REJECTED,
    API_QUOTA_EXCEEDED_MESSAGE: SyncErrorCode.API_QUOTA_EXCEEDED,
}


class SyncOutcome(StrEnum):
    """The way in which the sync of a source ended."""

    NEVER_SYNCED = "never"
    # Running, cancelled, or interrupted by a crash.
    UNFINISHED = "unfinished"
    SUCCEEDED = "done"
    FAILED = "failed"
    # The service imposed a rate limit.
    RATE_LIMITED = "waiting"
    # The number of removed records requires the user's confirmation.
    CONFIRMATION_REQUIRED = "held"


@dataclass(frozen=True, kw_only=True)
class SyncStatus:
    """The last sync of a source. `finished_at` is the time of its last successful sync."""

    source: str
    outcome: SyncOutcome = SyncOutcome.NEVER_SYNCED
    finished_at: datetime | None = None
    error_message: Message | None = None
    error_code: SyncErrorCode | None = None
    notices: tuple[Message, ...] = ()
    added_count: int = 0
    updated_count: int = 0
    removed_count: int = 0

    @property
    def is_api_key_error(self) -> bool:
        """Whether entering or correcting the OpenAlex API key can resolve the error."""
        return self.error_code in (
            SyncErrorCode.API_KEY_REQUIRED,
            SyncErrorCode.API_KEY_REJECTED,
            SyncErrorCode.API_QUOTA_EXCEEDED,
        )

    def format_summary(self) -> Message:
        """Describe the outcome in one sentence."""
        if self.error_message:
            return self.error_message
        if self.outcome is SyncOutcome.NEVER_SYNCED:
            return Message("Not synced yet.")
        if self.outcome is SyncOutcome.UNFINISHED:
            return Message("The last sync did not finish. The next one goes on where it stopped.")
        return Message(
            "{added} new, {updated} changed, {removed} gone.",
            added=self.added_count,
            updated=self.updated_count,
            removed=self.removed_count,
        )


class _StoredCounts(Struct, frozen=True, kw_only=True):
    added_count: int = field(name="added")
    updated_count: int = field(name="updated")
    removed_count: int = field(name="removed")


class _StoredStatus(Struct, frozen=True, kw_only=True):
    """The stored form of `SyncStatus`. The source is part of the row's key."""

    outcome: SyncOutcome = field(name="outcome")
    finished_at: datetime | None = field(name="finished")
    error_message: Message | None = field(name="cause")
    notices: tuple[Message, ...] = field(name="notices")
    counts: _StoredCounts = field(name="counts")
    error_code: SyncErrorCode | None = field(name="error_code", default=None)


def load_sync_status(store: Store, source: str) -> SyncStatus:
    """Load the status of `source`."""
    values = store.get_value(f"sources.status.{source}", None)
    if values is None:
        return SyncStatus(source=source)
    stored = msgspec.convert(values, _StoredStatus, dec_hook=lambda _, value: _decode_message(value))
    return SyncStatus(
        source=source,
        outcome=stored.outcome,
        finished_at=stored.finished_at,
        error_message=stored.error_message,
        error_code=stored.error_code or _infer_error_code(stored.error_message),
        notices=stored.notices,
        added_count=stored.counts.added_count,
        updated_count=stored.counts.updated_count,
        removed_count=stored.counts.removed_count,
    )


def save_sync_status(store: Store, status: SyncStatus) -> None:
    """Save `status`. Messages are stored untranslated, so that they follow a change of language."""
    stored = _StoredStatus(
        outcome=status.outcome,
        finished_at=status.finished_at,
        error_message=status.error_message,
        error_code=status.error_code,
        notices=status.notices,
        counts=_StoredCounts(
            added_count=status.added_count,
            updated_count=status.updated_count,
            removed_count=status.removed_count,
        ),
    )
    store.set_value(f"sources.status.{status.source}", msgspec.to_builtins(stored, enc_hook=_encode_message))


def load_sync_statuses(store: Store) -> list[SyncStatus]:
    """Load the status of every enabled source."""
    return [
        load_sync_status(store, source)
        for source in settings.load_settings(store, SourceSettings).get_enabled_sources()
    ]


def describe_data_age(store: Store) -> Message | None:
    """Describe the age of the least recently synced source. Return None if no source is enabled."""
    statuses = load_sync_statuses(store)
    if not statuses:
        return None
    finish_times = [status.finished_at for status in statuses if status.finished_at]
    if len(finish_times) == len(statuses):
        return describe_sync_age(min(finish_times))
    if all(status.outcome is SyncOutcome.NEVER_SYNCED for status in statuses):
        return Message("Not synced yet")
    return Message("First sync incomplete")


def is_sync_due(store: Store) -> bool:
    """Return True if an enabled source has never finished, or not within `STALE_AFTER_DAYS`."""
    return any(
        not status.finished_at or _count_days_since(status.finished_at) > STALE_AFTER_DAYS
        for status in load_sync_statuses(store)
    )


def describe_sync_age(finished_at: datetime) -> Message:
    """Describe the age of `finished_at` in calendar days."""
    day_count = _count_days_since(finished_at)
    if day_count < 1:
        return Message("Synced today")
    if day_count == 1:
        return Message("Synced yesterday")
    return Message("Synced {days} days ago", days=day_count)


def get_utc_now() -> datetime:
    """Return the current time in UTC."""
    return datetime.now(UTC)


def _infer_error_code(message: Message | None) -> SyncErrorCode | None:
    """Return the code of an error that version 1.1.0 stored, which had no `error_code` key."""
    return _ERROR_CODE_BY_MESSAGE.get(message.values.get("reason", message)) if message else None


def _count_days_since(timestamp: datetime) -> int:
    return (date.today() - timestamp.astimezone().date()).days


def _encode_message(value: object) -> Any:
    """Encode a message as `[template, values]`. The format predates `Message.to_json` and is stored."""
    if isinstance(value, Message):
        return [value.template, {name: _encode_message(argument) for name, argument in value.values.items()}]
    return value


def _decode_message(value: Any) -> Any:
    if isinstance(value, list):
        template, values = value
        return Message(template, **{name: _decode_message(argument) for name, argument in values.items()})
    return value
