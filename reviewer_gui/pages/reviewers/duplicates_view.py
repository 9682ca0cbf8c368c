"""Display possible duplicate entries side by side, for the user to merge or mark as distinct."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from ml_core.domain.reviewer_data import DuplicateCandidate
from ml_core.services.reviewers import mark_as_distinct
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.profile_view import ProfileView
from reviewer_gui.localization import tr
from reviewer_gui.pages.reviewers.reviewer_panel import merge_reviewers
from reviewer_gui.pages.reviewers.undoable_write import submit_undoable_write
from reviewer_gui.widgets import (
    EmptyState,
    ObjectTableView,
    Panel,
    TableColumn,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
)


def _get_pair_keys(candidate: DuplicateCandidate) -> tuple[int, int]:
    return candidate.primary.key, candidate.duplicate.key


class DuplicatesView(QStackedWidget):
    """The table of duplicate candidates. Resolving a pair selects the next one."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        columns: list[TableColumn[DuplicateCandidate]] = [
            TableColumn(tr("Entry"), lambda candidate: candidate.primary.display_name),
            TableColumn(tr("May also be"), lambda candidate: candidate.duplicate.display_name),
        ]
        self.table = ObjectTableView(tr("Unsure matches"), columns, key=_get_pair_keys)
        self.table.selection_changed.connect(self._show_selected_pair)
        self.profile_views = (ProfileView(context), ProfileView(context))
        self.question_label = create_label(role="strong")
        self.merge_button = create_button(
            tr("One person"), self.merge_selected_pair, icon="check", variant="primary"
        )
        self.mark_distinct_button = create_button(
            tr("Two people"), self.mark_selected_pair_distinct, icon="people"
        )
        profiles_layout = create_row_layout(
            *((Panel(profile_view), 1) for profile_view in self.profile_views), spacing=12
        )
        comparison_layout = create_column_layout(
            create_row_layout((self.question_label, 1), self.mark_distinct_button, self.merge_button),
            (profiles_layout, 1),
        )
        content = QWidget()
        content.setLayout(create_row_layout((self.table, 3), (comparison_layout, 7), spacing=12))
        empty_text = tr("Namesakes and similar names appear here. They are never merged without you.")
        self.addWidget(EmptyState("check", tr("Nothing to settle"), empty_text))
        self.addWidget(content)

    def show_duplicate_candidates(self, candidates: list[DuplicateCandidate]) -> None:
        selected_candidate = self.table.get_current_row()
        row_index = self.table.rows.index(selected_candidate) if selected_candidate else 0
        self.table.set_rows(candidates)
        if candidates and not self.table.get_current_row():
            self.table.select_rows(_get_pair_keys(self.table.rows[min(row_index, len(candidates) - 1)]))
        self.setCurrentIndex(bool(candidates))

    def _show_selected_pair(self) -> None:
        candidate: DuplicateCandidate | None = self.table.get_current_row()
        for button in (self.merge_button, self.mark_distinct_button):
            button.setEnabled(candidate is not None)
        if candidate:
            self.question_label.setText(tr("{reason}. Is this one person?", reason=candidate.reason))
            for profile_view, reviewer in zip(
                self.profile_views, (candidate.primary, candidate.duplicate), strict=True
            ):
                profile_view.show_reviewer(reviewer.key)

    def merge_selected_pair(self) -> None:
        candidate: DuplicateCandidate = self.table.get_current_row()
        merge_reviewers(self._context, candidate.primary, candidate.duplicate)
        self.show_duplicate_candidates(
            [row for row in self.table.rows if candidate.duplicate.key not in _get_pair_keys(row)]
        )

    def mark_selected_pair_distinct(self) -> None:
        candidate: DuplicateCandidate = self.table.get_current_row()
        task = partial(mark_as_distinct, self._context.workspace, *_get_pair_keys(candidate))
        submit_undoable_write(
            self._context,
            task,
            tr(
                "{kept} and {other} stay two people.",
                kept=candidate.primary.display_name,
                other=candidate.duplicate.display_name,
            ),
            partial(task, is_distinct=False),
        )
        self.show_duplicate_candidates([row for row in self.table.rows if row is not candidate])
