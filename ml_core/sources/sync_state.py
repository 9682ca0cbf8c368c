"""Load and save the state that a source keeps between syncs."""

import hashlib

import msgspec
from msgspec import Struct, field

from ml_core.common.serialization import get_values_by_key
from ml_core.sources.settings import OPENALEX, REPOSITORY, REPOSITUM, TISS
from ml_core.sources.status import SyncStatus, save_sync_status
from ml_core.sources.sync_context import Checkpoint, SyncContext
from ml_core.store import Store

_DIGEST_LENGTH = 16


class SyncState(Struct, kw_only=True):
    """The persistent state of one source."""

    # `checkpoint` is valid only for the settings with this digest.
    settings_digest: str = field(name="scope", default="")
    checkpoint: Checkpoint = field(name="bookmark", default_factory=dict)
    # The ISO time at which a rate limit ends, and a digest of the settings and API key that it applies to.
    rate_limited_until: str = field(name="busy_until", default="")
    rate_limit_digest: str = field(name="busy_scope", default="")
    has_provided_supervisors: bool = field(name="names_supervisors", default=False)
    unit_by_person_id: dict[str, str] = field(name="staff", default_factory=dict)
    # Deletions and the new staff list, both not yet applied to the pool.
    pending_deleted_work_ids: list[str] = field(name="deleted", default_factory=list)
    pending_unit_by_person_id: dict[str, str] | None = field(name="new_staff", default=None)


def load_sync_state(store: Store, source: str) -> SyncState:
    """Load the state of `source`, which is empty before its first sync."""
    return msgspec.convert(store.get_value(f"sources.ledger.{source}", {}), SyncState)


def save_sync_state(store: Store, status: SyncStatus, state: SyncState) -> None:
    """Save `state` and `status` of one source in one transaction."""
    with store.transaction():
        store.set_value(f"sources.ledger.{status.source}", msgspec.to_builtins(state))
        save_sync_status(store, status)


def compute_settings_digest(context: SyncContext, source: str) -> str:
    """Hash the settings whose change invalidates the checkpoint of `source`.

    The digest is stored. It depends on the keys and field order of `FieldNames` and `EndpointSettings`.
    """
    settings, field_names = context.source_settings, get_values_by_key(context.field_names)
    values_by_source = {
        TISS: (settings.faculty_codes,),
        REPOSITUM: (settings.faculty_codes, settings.lookback_years, field_names),
        REPOSITORY: (settings.repository_url, settings.repository_set, field_names),
        OPENALEX: (settings.institution_id, settings.faculty_codes, settings.lookback_years),
    }
    urls = [
        url for key, url in get_values_by_key(context.endpoints).items() if key.startswith(source.lower())
    ]
    return hash_values(values_by_source[source], urls)


def hash_values(*values: object) -> str:
    """Return a truncated SHA-256 digest of the `repr` of `values`."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:_DIGEST_LENGTH]
