"""Find the saved submissions that have the text of a query."""

import threading
from typing import TYPE_CHECKING

from ml_core.domain.board import SavedSubmission
from ml_core.domain.records import Submission
from ml_core.services.workspace import Workspace
from ml_core.store import Store, submissions

if TYPE_CHECKING:
    from ml_core.boards.text_matching import Fingerprint, TextMatcher


class _MatcherCache:
    """The matcher of one workspace. Only changed submissions are read again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._versions: dict[str, int] = {}
        self._fingerprints: dict[str, Fingerprint] = {}
        self._matcher: TextMatcher | None = None

    def get_matcher(self, store: Store) -> TextMatcher:
        from ml_core.boards.text_matching import Fingerprint, TextMatcher

        with self._lock, store.read_transaction():
            versions = submissions.get_record_versions(store)
            if self._matcher is None or versions != self._versions:
                changed_ids = [id_ for id_, version in versions.items() if self._versions.get(id_) != version]
                fingerprints = self._fingerprints | {
                    submission.id: Fingerprint.from_submission(submission)
                    for submission in submissions.iter_records(store, changed_ids)
                }
                self._fingerprints = {id_: fingerprints[id_] for id_ in versions}
                self._versions, self._matcher = versions, TextMatcher(self._fingerprints)
            return self._matcher


def get_text_matcher(workspace: Workspace) -> TextMatcher:
    """Return the matcher of the submissions that are in a period."""
    return workspace.get_cache(_MatcherCache).get_matcher(workspace.store)


def find_saved_copy(workspace: Workspace, submission: Submission) -> SavedSubmission | None:
    """Return the submission in a period that best matches the text of `submission`, or None."""
    matching_ids = get_text_matcher(workspace).find_matching_ids(submission)
    return submissions.get_submission(workspace.store, matching_ids[0]) if matching_ids else None
