"""Remember the user's column mapping for each set of headings."""

from collections.abc import Mapping
from functools import cache

from ml_core.domain.person_names import parse_name
from ml_core.services.workspace import Workspace
from ml_core.sources.files.column_mapping import SheetChoices, TableOptions
from ml_core.sources.files.fields import ListKind

# The other kinds say whether theses are finished, which can differ between files with equal headings.
_REMEMBERED_KINDS = (ListKind.PEOPLE, ListKind.PUBLICATIONS)


def _get_value_name(for_submissions: bool) -> str:
    # Separate values: ignoring a column for the pool must not lift an exclusion from a board.
    return "column_choices.submissions" if for_submissions else "column_choices.pool"


def _load_choices(workspace: Workspace, for_submissions: bool) -> dict[str, SheetChoices]:
    return {
        sheet_key: SheetChoices(ListKind(stored["kind"]) if stored["kind"] else None, stored["fields"])
        for sheet_key, stored in workspace.store.get_value(_get_value_name(for_submissions), {}).items()
    }


def load_table_options(
    workspace: Workspace, *, for_submissions: bool, new_choices: Mapping[str, SheetChoices] | None = None
) -> TableOptions:
    """Return the remembered choices, updated by `new_choices`, with a lookup of the pool's names."""

    @cache
    def is_pool_member(name: str) -> bool:
        return bool(parse_name(name).given_names and workspace.store.find_reviewer_keys(name))

    choices = _load_choices(workspace, for_submissions)
    for sheet_key, sheet_choices in (new_choices or {}).items():
        choices[sheet_key] = choices.get(sheet_key, SheetChoices()).update(sheet_choices)
    return TableOptions(choices, is_pool_member=is_pool_member)


def remember_choices(
    workspace: Workspace, choices: Mapping[str, SheetChoices], *, for_submissions: bool
) -> None:
    """Replace the stored choices of the sheet keys in `choices`."""
    value_name = _get_value_name(for_submissions)
    with workspace.store.transaction():
        previous_value = workspace.store.get_value(value_name, {})
        value = dict(previous_value)
        for sheet_key, sheet_choices in choices.items():
            kind = sheet_choices.kind if sheet_choices.kind in _REMEMBERED_KINDS else None
            fields = {heading_key: field for heading_key, field in sheet_choices.fields.items() if field}
            value.pop(sheet_key, None)
            if kind or fields:
                value[sheet_key] = {"kind": kind, "fields": fields}
        if value != previous_value:
            workspace.store.set_value(value_name, value)
