"""Test that the settings, the pool and the exported pool of version 1.1.0 load without loss."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from ml_core.domain.records import Work
from ml_core.services.pool_transfer import import_files
from ml_core.services.search import rank_reviewers
from ml_core.services.workspace import Workspace
from ml_core.sources.settings import load_api_key
from ml_core.store import (
    ImportSummary,
    Store,
    conflict_evidence,
    duplicate_people,
    reviewer_overrides,
    settings,
)
from ml_core.store.reviewer_overrides import ReviewerDetails
from reviewer_gui.preferences import Preferences
from tests.compatibility import expected
from tests.compatibility.expected import ADA, BEN, DORA, EVA, EVA_DUPLICATE, FIRST_FINN, GITA, SECOND_FINN


def get_details(store: Store, reviewer_key: int) -> ReviewerDetails:
    details: ReviewerDetails | None = reviewer_overrides.get_reviewer_details(store, reviewer_key)
    assert details is not None
    return details


def test_load_settings_returns_every_changed_value(released_store: Store) -> None:
    assert (
        tuple(settings.load_settings(released_store, type(group)) for group in expected.SETTINGS)
        == expected.SETTINGS
    )


def test_preferences_and_api_key_keep_their_values(released_workspace: Workspace) -> None:
    preferences: Preferences = Preferences(released_workspace.data_directory)
    assert [preferences[name] for name in ("language", "theme", "developer")] == ["de", "dark", "on"]
    assert preferences["geometry"] == (
        "01d9d0cb000300000000000000000000000002bb000001f30000000000000000000002bb000001f3"
        "000000000000000003200000000000000000000002bb000001f3"
    )
    assert load_api_key(released_workspace.store) == "invented-key"
    assert released_workspace.store.get_value("window.thesis") == "s-open"


def test_reviewers_have_stored_fields_and_eligibility(released_store: Store) -> None:
    assert {
        key: (reviewer.person, reviewer.eligible, str(reviewer.eligibility_reason))
        for key, reviewer in released_store.get_reviewers().items()
    } == expected.REVIEWERS


def test_works_have_stored_fields_and_people(released_store: Store) -> None:
    assert {
        pool_work.work.title: (pool_work.source, pool_work.work.year, list(pool_work.people))
        for pool_work in released_store.iter_works()
    } == expected.WORKS
    works: list[Work] = [pool_work.work for pool_work in released_store.iter_works()]
    assert (*works[:4], works[-1]) == (*expected.IMPORTED_WORKS, expected.MANUALLY_ADDED_WORK)


def test_details_include_notes_leave_and_unassigned_works(released_store: Store) -> None:
    assert get_details(released_store, ADA).note == "Nur vormittags;\nprefers e-mail"
    details: ReviewerDetails = get_details(released_store, BEN)
    assert details.leave_periods == [
        (date(2026, 2, 1), date(2026, 3, 31)),
        (date(2026, 8, 1), date(2026, 8, 14)),
    ]
    assert [pool_work.work.id for pool_work in details.unassigned_works] == ["w-roofs", "w-weirs"]
    assert details.sources == ("staff.csv",)


def test_set_overrides_reveals_source_values_when_stored_edits_are_cleared(released_store: Store) -> None:
    edited_fields: list[str] = list(get_details(released_store, DORA).overrides)
    assert len(edited_fields) == 12
    reviewer_overrides.set_overrides(released_store, [DORA], **dict.fromkeys(edited_fields))
    assert released_store.get_reviewers()[DORA].person == expected.IMPORTED_PEOPLE[3]


def test_stored_merge_and_removal_can_be_undone(released_store: Store) -> None:
    assert get_details(released_store, EVA).merged_entries == ((EVA_DUPLICATE, "Eva Moser-Kranz"),)
    duplicate_people.unmerge_person(released_store, EVA_DUPLICATE)
    reviewer_overrides.set_reviewers_removed(released_store, [GITA], False)
    assert released_store.get_reviewers()[EVA].person == expected.IMPORTED_PEOPLE[4]
    assert released_store.get_reviewers()[EVA_DUPLICATE].person == expected.IMPORTED_PEOPLE[5]
    assert released_store.get_reviewers()[GITA].person == expected.IMPORTED_PEOPLE[8]


def test_namesakes_stay_marked_as_distinct(released_store: Store) -> None:
    assert conflict_evidence.get_distinct_reviewer_keys(released_store, FIRST_FINN) == {SECOND_FINN}
    assert duplicate_people.find_duplicate_candidates(released_store) == []


def test_add_records_reports_unchanged_for_same_records(released_store: Store) -> None:
    revision: str = released_store.get_revision()
    summary: ImportSummary = released_store.add_records(
        [*expected.IMPORTED_PEOPLE, *expected.IMPORTED_WORKS], "staff.csv"
    )
    assert summary == ImportSummary(unchanged_count=13)
    assert released_store.add_records(expected.SYNCED_PEOPLE, "TISS", is_synced=True) == ImportSummary(
        unchanged_count=4
    )
    assert released_store.get_revision() == revision


def test_import_files_loads_exported_pool_into_empty_store(
    workspace: Workspace, fixture_directory: Path
) -> None:
    assert import_files(workspace, [fixture_directory / "pool.reviewers"]).result == ImportSummary(
        added_count=34
    )
    store: Store = workspace.store
    keys = {reviewer.person: key for key, reviewer in store.get_reviewers().items()}
    key_by_original = {key: keys[person] for key, (person, _, _) in expected.REVIEWERS.items()}
    assert len(keys) == len(expected.REVIEWERS)
    assert {pool_work.work.title: list(pool_work.people) for pool_work in store.iter_works()} == {
        title: [(key_by_original[key], role) for key, role in people]
        for title, (_, _, people) in expected.WORKS.items()
    }
    assert {pool_work.work for pool_work in store.iter_works()} >= set(expected.IMPORTED_WORKS)
    assert conflict_evidence.get_distinct_reviewer_keys(store, key_by_original[FIRST_FINN]) == {
        key_by_original[SECOND_FINN]
    }


def test_import_files_reports_unchanged_for_own_exported_pool(
    released_workspace: Workspace, fixture_directory: Path
) -> None:
    assert import_files(released_workspace, [fixture_directory / "pool.reviewers"]).result == ImportSummary(
        unchanged_count=34
    )


@pytest.mark.parametrize("has_cache", [True, False])
def test_suggest_ranks_with_stored_pool(released_workspace: Workspace, has_cache: bool) -> None:
    if not has_cache:
        shutil.rmtree(released_workspace.data_directory / "cache")
    released_workspace.refresh_index()
    assert rank_reviewers(released_workspace, expected.PROPOSED_SUBMISSION).reviewer_keys[0] == ADA
