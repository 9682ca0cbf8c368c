"""Query the theses that sources have provided."""

from ml_core.store.store import Store

_IS_THESIS_SQL = "coalesce(json_extract(record, '$.kind'), 'thesis') = 'thesis'"


def get_source_thesis_ids(store: Store, source: str) -> set[str]:
    """Return the work ids of the theses from the synced `source`."""
    rows = store.database.query_rows(f"SELECT id FROM work WHERE scope = ? AND {_IS_THESIS_SQL}", (source,))
    return {work_id for (work_id,) in rows}


def count_theses(store: Store) -> tuple[int, int]:
    """Return the number of thesis records, and of those that name a supervisor or a committee member."""
    ((thesis_count, linked_count),) = store.database.query_rows(
        "SELECT count(*), count(*) FILTER (WHERE key IN (SELECT work FROM link))"
        f" FROM work WHERE {_IS_THESIS_SQL}"
    )
    return thesis_count, linked_count
