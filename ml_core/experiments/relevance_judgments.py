"""Store which reviewers the developer judged relevant to an abstract, for computing P@k."""

from ml_core.ranking.text.analyzer import hash_string
from ml_core.services.workspace import Workspace


def _get_storage_key(abstract: str) -> str:
    # The abstract may be unpublished, so only its hash is stored.
    return f"lab.marks.{hash_string(' '.join(abstract.split()))}"


def load_relevance_judgments(workspace: Workspace, abstract: str) -> set[int]:
    """Return the keys of the reviewers judged relevant to `abstract`. They apply to every method."""
    return set(workspace.store.get_value(_get_storage_key(abstract), []))


def save_relevance_judgments(workspace: Workspace, abstract: str, reviewer_keys: set[int]) -> None:
    """Replace the judgments of `abstract` with `reviewer_keys`."""
    workspace.store.set_value(_get_storage_key(abstract), sorted(reviewer_keys))
