"""Explain why a synced pool has few or no eligible reviewers."""

from collections import Counter

from ml_core.common.messages import Message, PluralMessage
from ml_core.domain.eligibility import get_ineligibility_category
from ml_core.services.workspace import Workspace
from ml_core.sources.status import SyncOutcome, load_sync_statuses
from ml_core.store import Store
from ml_core.store.source_theses import count_theses

# Below either limit, a search has too few candidates or the rule probably does not fit the source.
MIN_ELIGIBLE_COUNT = 10
MIN_ELIGIBLE_FRACTION = 0.02
_MAX_CATEGORY_COUNT = 3


def get_eligibility_warning(workspace: Workspace) -> tuple[Message, ...]:
    """Return the sentences of the warning; none if enough people are eligible or no sync has ended."""
    store = workspace.store
    outcomes = {status.outcome for status in load_sync_statuses(store)}
    if outcomes <= {SyncOutcome.NEVER_SYNCED, SyncOutcome.UNFINISHED}:
        return ()
    reviewers = store.get_reviewers().values()
    eligible_count = sum(reviewer.eligible for reviewer in reviewers)
    if eligible_count >= max(MIN_ELIGIBLE_COUNT, MIN_ELIGIBLE_FRACTION * len(reviewers)):
        return ()
    sentences = [
        PluralMessage("Only 1 person may review.", "Only {count} people may review.", eligible_count)
        if eligible_count
        else Message("Nobody in the pool may review yet.")
    ]
    if outcomes != {SyncOutcome.SUCCEEDED}:
        sentences.append(Message("Not every source has been read to its end."))
    if SyncOutcome.SUCCEEDED in outcomes:
        sentences += _explain_missing_people(store, len(reviewers))
    counts_by_category = Counter(
        get_ineligibility_category(reviewer.eligibility_reason)
        for reviewer in reviewers
        if not reviewer.eligible
    )
    sentences += [
        Message("{reason}: {count} of {total}.", reason=category, count=count, total=len(reviewers))
        for category, count in counts_by_category.most_common(_MAX_CATEGORY_COUNT)
    ]
    if counts_by_category:
        sentences.append(Message("You can change this on the Reviewers page, under “Who may review”."))
    return tuple(sentences)


def _explain_missing_people(store: Store, person_count: int) -> list[Message]:
    if person_count >= MIN_ELIGIBLE_COUNT:
        return []
    thesis_count, linked_count = count_theses(store)
    if not thesis_count:
        return [Message("Publications make nobody a reviewer. Add a repository, or import a list of people.")]
    return [
        Message(
            "Theses that name a supervisor or referee: {count} of {total}. "
            "Import a list of people to add more.",
            count=linked_count,
            total=thesis_count,
        )
    ]
