"""Save recent searches: submissions that are in no examination period."""

import secrets
from dataclasses import replace

from ml_core.domain.exam_periods import NO_PERIOD
from ml_core.domain.records import Submission
from ml_core.store import submissions
from ml_core.store.store import Store

# Searches with a shortlist or notes are not counted, and are never evicted.
MAX_RECENT_SEARCH_COUNT = 20
# The ids are random, so that they cannot collide with those of a registration list.
_ID_PREFIX = "recent-"
_ID_BYTES = 6


def add_search(store: Store, submission: Submission) -> str:
    """Save `submission` in no period and return its id. An existing submission keeps its period."""
    submission = replace(submission, id=submission.id or _ID_PREFIX + secrets.token_hex(_ID_BYTES))
    with store.transaction():
        store.database.execute(
            "INSERT OR IGNORE INTO submission (id, period, record) VALUES (?, ?, '{}')",
            (submission.id, NO_PERIOD),
        )
        return submissions.save_submission(store, submission).id


def mark_as_latest(store: Store, submission_id: str) -> None:
    """Make the search `submission_id` the latest, and evict the oldest ones beyond the limit."""
    with store.transaction():
        store.database.execute(
            "UPDATE submission SET search_number = 1 + (SELECT max(search_number) FROM submission"
            " WHERE period = ?) WHERE id = ?",
            (NO_PERIOD, submission_id),
        )
        store.database.execute(
            "DELETE FROM submission WHERE key IN (SELECT key FROM submission WHERE period = ? AND notes = ''"
            " AND id NOT IN (SELECT thesis FROM shortlisted) ORDER BY search_number DESC LIMIT -1 OFFSET ?)",
            (NO_PERIOD, MAX_RECENT_SEARCH_COUNT),
        )


def move_to_period(store: Store, submission_id: str, period: str) -> str:
    """Move the search `submission_id` to `period`, and return its id there."""
    with store.transaction():
        submissions.update_submission(store, submission_id, period=period)
        if not submission_id.startswith(_ID_PREFIX):
            return submission_id
        # The row's key was never used for another generated id.
        (number,) = next(
            store.database.query_rows("SELECT key FROM submission WHERE id = ?", (submission_id,))
        )
        while submissions.get_submission(store, f"T{number}"):
            number += 1
        submissions.change_submission_id(store, submission_id, f"T{number}")
        return f"T{number}"


def remove_search(store: Store, submission_id: str) -> None:
    """Delete the search `submission_id` from `store` only. Use `secure_delete` to reach the backups."""
    with store.transaction():
        store.database.execute(
            "DELETE FROM submission WHERE id = ? AND period = ?", (submission_id, NO_PERIOD)
        )


def get_search_tokens(store: Store) -> set[str]:
    """Return the tokens, which identify a submission in backups, of all recent searches."""
    return {
        token
        for (token,) in store.database.query_rows(
            "SELECT token FROM submission WHERE period = ?", (NO_PERIOD,)
        )
    }
