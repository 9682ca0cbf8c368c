"""Persist the pool, the submissions and the user's overrides in SQLite. All SQL is in this package."""

from ml_core.domain.import_summary import ImportSummary
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.store.store import Store

__all__ = ["CorruptDatabaseError", "ImportSummary", "Store"]
