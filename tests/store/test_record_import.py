from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.progress import CancelledError
from ml_core.domain.import_summary import ImportSummary
from ml_core.domain.records import Person, Role, Work
from ml_core.store import Store
from tests.store.helpers import (
    ADA,
    ORCID,
    create_publication,
    create_thesis,
    list_eligible_names,
    list_names,
    list_work_titles,
)


def test_add_records_creates_reviewers_for_all_roles_except_students(store):
    first = create_thesis("Graphs", "Ada Roth", committee=("Ben Falk",), authors=("Eva Kern",))
    assert store.add_records(
        [first, create_publication("Trees", "Ida Berg", "ROTH, Ada")], "a.csv"
    ) == ImportSummary(added_count=2)
    assert list_eligible_names(store) == ["Ada Roth", "Ben Falk", "Ida Berg"]
    assert [pool_work.people for pool_work in store.iter_works()] == [
        ((1, Role.SUPERVISOR), (2, Role.COMMITTEE)),
        ((3, Role.AUTHOR), (1, Role.AUTHOR)),
    ]
    assert store.count_works_per_reviewer() == {1: 2, 2: 1, 3: 1}


NAMES = st.sampled_from(["Ada Roth", "ROTH, Ada", "A. Roth", "Ben Falk", "Dr. Ben Falk"])
IDS = st.sampled_from(["", "1", "2", "x1"])
RECORDS = st.lists(
    st.builds(
        Person, name=NAMES, id=IDS, unit=st.sampled_from(["", "A", "B"]), orcid=st.sampled_from(["", ORCID])
    )
    | st.builds(
        Work,
        id=IDS,
        title=st.sampled_from(["Graphs", "Trees"]),
        abstract=st.sampled_from(["", "One", "Two"]),
        year=st.sampled_from([None, 2020, 2024]),
        supervisors=st.lists(NAMES, max_size=2).map(tuple),
    ),
    max_size=8,
)


@given(earlier=RECORDS, records=RECORDS)
def test_add_records_changes_nothing_if_repeated(tmp_path_factory, earlier, records):
    store = Store(tmp_path_factory.mktemp("twice"))
    store.add_records(earlier, "earlier.csv")
    store.add_records(records, "a.csv")
    expected = store.get_revision(), store.get_reviewers(), list(store.iter_works())
    assert store.add_records(records, "a.csv") == ImportSummary(unchanged_count=len(records))
    assert (store.get_revision(), store.get_reviewers(), list(store.iter_works())) == expected
    store.close()


def test_add_records_keeps_key_and_omitted_fields_on_update(store):
    store.add_records([create_thesis("Graphs", "Ada Roth", id="t1", abstract="Long text")], "a.csv")
    assert store.add_records([create_thesis("Better graphs", "Ben Falk", id="t1")], "b.csv") == ImportSummary(
        updated_count=1
    )
    (pool_work,) = store.iter_works()
    assert (pool_work.key, pool_work.work.title, pool_work.work.abstract) == (1, "Better graphs", "Long text")
    assert pool_work.people == ((2, Role.SUPERVISOR),)


def test_add_records_overwrites_nothing_if_ids_are_row_numbers(store):
    store.add_records(
        [create_thesis("Graphs", "Ada Roth", id="1"), Person(id="1", name="Ada Roth")], "2024.csv"
    )
    assert (
        store.add_records(
            [create_thesis("Lasers", "Ben Falk", id="1"), Person(id="1", name="Ben Falk")], "2025.csv"
        ).added_count
        == 2
    )
    assert (
        store.add_records(
            [create_thesis("Graphs", "Ada Roth", id="1", abstract="New")], "2024 (2).csv"
        ).updated_count
        == 1
    )
    assert list_names(store) == ["Ada Roth", "Ben Falk"]
    assert [pool_work.work.title for pool_work in store.iter_works()] == ["Graphs", "Lasers"]


def test_add_records_keeps_theses_with_same_title_and_different_authors(store):
    store.add_records([create_thesis("Recital", "Ada Roth", authors=("Eva Kern",))], "a.csv")
    store.add_records([create_thesis("Recital", "Ada Roth", authors=("Tom Berg",))], "b.csv")
    assert list_work_titles(store, 1) == ["Recital", "Recital"]


def test_add_records_skips_invalid_records_and_rolls_back_if_cancelled(store):
    assert len(store.add_records([Work(id="w"), Person(name=" - ")], "a.csv").skip_reasons) == 2

    def cancel_after_start(step, completed_count, total_count):
        if completed_count:
            raise CancelledError

    with pytest.raises(CancelledError):
        store.add_records(
            [create_thesis(f"Thesis {number}", "Ada Roth") for number in range(300)],
            "a.csv",
            cancel_after_start,
        )
    assert store.is_empty()


def test_iter_works_merges_versions_from_two_sources(store):
    store.add_records([ADA], "TISS", is_synced=True)
    store.add_records(
        [create_publication("On Graphs", "Roth, Ada", id="r1", year=2020, abstract="Text")],
        "repo",
        is_synced=True,
    )
    store.add_records(
        [create_publication("On graphs.", "Ada Roth", id="W1", year=2021, citation_count=7)],
        "alex",
        is_synced=True,
    )
    (pool_work,) = store.iter_works()
    assert (pool_work.work.abstract, pool_work.work.citation_count, pool_work.source) == (
        "Text",
        7,
        "repo, alex",
    )
    assert store.remove_works("repo", ["r1"]) == 1
    assert [(item.key, item.source) for item in store.iter_works()] == [(pool_work.key, "alex")]


def test_iter_works_prefers_thesis_over_publication_version(store):
    store.add_records([create_publication("Graphs", "Eva Kern", doi="https://doi.org/10.1000/A")], "a.csv")
    store.add_records(
        [create_thesis("Über Graphen", "Ada Roth", doi="10.1000/a", id="t")], "repo", is_synced=True
    )
    (pool_work,) = store.iter_works()
    assert (pool_work.work.kind, pool_work.people) == ("thesis", ((2, Role.SUPERVISOR),))


def test_add_records_merges_titles_from_name_and_column(store):
    store.add_records(
        [Person(name="Univ.Prof. Ada Roth", titles="Dr."), Person(name="Dr. Ben Falk", titles="PD Dr.")], "a"
    )
    assert [reviewer.person.titles for reviewer in store.get_reviewers().values()] == [
        "Univ.Prof. Dr.",
        "PD Dr.",
    ]
    assert list_eligible_names(store) == ["Ada Roth", "Ben Falk"]


def test_add_records_keeps_different_records_with_same_id_in_two_files(store):
    physics = [
        Person(id="P1", name="Ada Roth", titles="Prof."),
        Work(id="T1", title="Lasers", authors=("Eva Kern",)),
    ]
    logic = [
        Person(id="P1", name="Ben Falk", titles="Dr.", unit="Logic"),
        Work(id="T1", title="Proofs", authors=("Tom Berg",)),
    ]
    store.add_records(physics, "physics.csv")
    assert store.add_records([*logic, create_publication("Trees", id="T1")], "logic.csv") == ImportSummary(
        added_count=3
    )
    renamed = [replace(logic[0], name="Ben Stein"), replace(logic[1], title="Proof search")]
    assert store.add_records(renamed, "logic (2).csv") == ImportSummary(updated_count=2)
    assert (list_names(store), list_eligible_names(store)) == (["Ada Roth", "Ben Stein"], ["Ada Roth"])
    assert [pool_work.work.title for pool_work in store.iter_works()] == ["Lasers", "Proof search", "Trees"]
