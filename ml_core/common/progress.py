"""Define progress reporting and cooperative cancellation."""

from collections.abc import Callable

from ml_core.common.messages import Message

# Receives step, completed_count and total_count (0 if unknown). It cancels by raising `CancelledError`.
type ProgressCallback = Callable[[Message, int, int], None]


class CancelledError(Exception):
    """The operation was cancelled. Stored data remains consistent."""


def ignore_progress(step: Message, completed_count: int, total_count: int) -> None:
    """Discard a progress report."""
