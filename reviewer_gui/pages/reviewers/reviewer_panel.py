"""Provide the panels that edit one reviewer or several selected reviewers."""

from datetime import date
from functools import partial

from PySide6.QtWidgets import QCheckBox, QMenu, QWidget

from ml_core.common.messages import PluralMessage
from ml_core.domain import person_names
from ml_core.domain.records import Reviewer
from ml_core.domain.reviewer_data import ReviewerDetails
from ml_core.services import reviewers as reviewer_service
from ml_core.services.chairs import set_may_chair
from ml_core.services.reviewer_listing import ReviewerRow
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.profile_view import ProfileView
from reviewer_gui.localization import format_date, tr
from reviewer_gui.pages.reviewers import add_reviewer_actions, leave_actions
from reviewer_gui.pages.reviewers.edit_dialogs import (
    LeaveDialog,
    PersonDialog,
    ReviewerSelectionDialog,
    ask_publication_paths,
)
from reviewer_gui.pages.reviewers.undoable_write import submit_undoable_write
from reviewer_gui.widgets import (
    Banner,
    ElidedLabel,
    clear_layout,
    create_button,
    create_column_layout,
    create_combo_box,
    create_form_layout,
    create_label,
    create_row_layout,
    create_scroll_area,
)

_MAX_DISPLAYED_NAME_COUNT = 3
# The override for each item of the eligibility combo box.
_ELIGIBILITY_OVERRIDES = (None, True, False)


def remove_reviewers(context: AppContext, reviewers: list[Reviewer]) -> None:
    """Remove `reviewers` from the pool, and offer to undo it."""
    keys = [reviewer.key for reviewer in reviewers]
    submit_undoable_write(
        context,
        partial(reviewer_service.remove_reviewers, context.workspace, keys),
        tr("Removed from the pool: {names}", names=_format_names(reviewers)),
        partial(reviewer_service.restore_reviewers, context.workspace, keys),
    )


def _format_names(reviewers: list[Reviewer]) -> str:
    names = "; ".join(reviewer.display_name for reviewer in reviewers[:_MAX_DISPLAYED_NAME_COUNT])
    return f"{names} …" if len(reviewers) > _MAX_DISPLAYED_NAME_COUNT else names


def merge_reviewers(context: AppContext, primary: Reviewer, duplicate: Reviewer) -> None:
    """Merge `duplicate` into `primary`, and offer to undo it."""
    submit_undoable_write(
        context,
        partial(reviewer_service.merge_reviewers, context.workspace, primary.key, duplicate.key),
        tr("{other} is now part of {kept}.", other=duplicate.display_name, kept=primary.display_name),
        partial(reviewer_service.unmerge_reviewer, context.workspace, duplicate.key),
    )


class ReviewerPanel(ProfileView):
    """The profile view with a tab for manual overrides, and buttons that reassign works."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context, is_editable=True)
        self.rows_by_key: dict[int, ReviewerRow] = {}
        self.banner = Banner()
        self.body_layout.insertWidget(2, self.banner)

        menu = QMenu(self)
        menu.addAction(tr("Add publications from PDFs…"), self.add_publications)
        menu.addAction(tr("Merge with another entry…"), self.select_and_merge_duplicate)
        menu.addAction(tr("Remove from the pool"), lambda: remove_reviewers(context, [self.reviewer]))
        menu_button = create_button(tr("More for this person"), icon="more", icon_only=True)
        menu_button.setMenu(menu)
        self.header_layout.addWidget(
            create_button(tr("Edit"), self.edit_reviewer, icon="edit", variant="quiet")
        )
        self.header_layout.addWidget(menu_button)

        self.unassign_button = create_button(
            tr("Not by this person"), self.unassign_works, icon="close", variant="quiet"
        )
        self.reassign_button = create_button(
            tr("Give to…"), self.reassign_works, icon="people", variant="quiet"
        )
        self.delete_button = create_button(
            tr("Delete from the pool"), self.delete_works, icon="delete", icon_only=True
        )
        self.restore_button = create_button(tr("Put back"), self.restore_works, icon="undo", variant="quiet")
        self.works_layout.addLayout(
            create_row_layout(
                self.unassign_button, self.reassign_button, self.restore_button, None, self.delete_button
            )
        )
        self.work_list.selection_changed.connect(self._update_work_buttons)

        eligibility_labels = {"rule": tr("As the rule says"), "yes": tr("Always"), "no": tr("Never")}
        self.eligibility_combo_box = create_combo_box(tr("May review"), eligibility_labels)
        self.eligibility_combo_box.activated.connect(self._set_eligibility_override)
        self.chair_checkbox = QCheckBox(tr("May chair"))
        self.chair_checkbox.clicked.connect(self._set_may_chair)
        self.capacity_label = create_label()
        self.note_label = create_label(word_wrap=True, selectable=True)
        self.leave_layout = create_column_layout(spacing=0)
        self.merged_entries_layout = create_column_layout(spacing=0)
        self.overrides_form_layout = create_form_layout(
            (tr("May review"), self.eligibility_combo_box),
            (tr("Chair"), self.chair_checkbox),
            (tr("Seats per period"), self.capacity_label),
            (tr("Leave"), self.leave_layout),
            (tr("Note"), self.note_label),
            (tr("Merged entries"), self.merged_entries_layout),
        )
        self.tab_widget.addTab(
            create_scroll_area(create_column_layout(4, self.overrides_form_layout, None)), tr("Office")
        )

    @property
    def reviewer(self) -> Reviewer:
        assert self.reviewer_details
        return self.reviewer_details.reviewer

    def show_details(self, details: ReviewerDetails) -> None:
        super().show_details(details)
        key, capacity = details.reviewer.key, details.reviewer.person.capacity
        self._update_work_buttons()
        row = self.rows_by_key.get(key) if details.reviewer.eligible else None
        warning = tr(row.unindexed_reason) if row and row.unindexed_reason else ""
        self.banner.set_message(warning, "warning", (tr("Add keywords"), self.edit_reviewer))
        self.eligibility_combo_box.setCurrentIndex(
            _ELIGIBILITY_OVERRIDES.index(details.overrides.get("eligible"))
        )
        self.chair_checkbox.setChecked(bool(details.reviewer.person.may_chair))
        self.chair_checkbox.setEnabled(details.reviewer.eligible)
        self.capacity_label.setText(tr("As for everyone") if capacity is None else str(capacity))
        self.note_label.setText(details.note)
        self.overrides_form_layout.setRowVisible(self.note_label, bool(details.note))
        clear_layout(self.leave_layout)
        for start_date, end_date in details.leave_periods:
            remove_button = create_button(
                tr("Remove leave"),
                partial(self._remove_leave, start_date, end_date),
                icon="close",
                icon_only=True,
            )
            self.leave_layout.addLayout(
                create_row_layout(
                    create_label(f"{format_date(start_date)} – {format_date(end_date)}"), remove_button, None
                )
            )
        self.leave_layout.addLayout(
            create_row_layout(create_button(tr("Add leave"), self.add_leave, variant="link"), None)
        )
        clear_layout(self.merged_entries_layout)
        for entry_key, name in details.merged_entries:
            unmerge_button = create_button(
                tr("Undo merge"), partial(self._unmerge_entry, entry_key), variant="link"
            )
            self.merged_entries_layout.addLayout(create_row_layout((ElidedLabel(name), 1), unmerge_button))
        self.overrides_form_layout.setRowVisible(self.merged_entries_layout, bool(details.merged_entries))

    def _get_selected_work_keys(self, *, is_unassigned: bool) -> list[int]:
        return [
            row.pool_work.key
            for row in self.work_list.get_selected_rows()
            if (row.role is None) == is_unassigned
        ]

    def _update_work_buttons(self) -> None:
        has_assigned_works = bool(self._get_selected_work_keys(is_unassigned=False))
        has_unassigned_works = bool(self._get_selected_work_keys(is_unassigned=True))
        for button in (self.unassign_button, self.reassign_button, self.delete_button):
            button.setEnabled(has_assigned_works)
            button.setVisible(has_assigned_works or not has_unassigned_works)
        self.restore_button.setVisible(has_unassigned_works and not has_assigned_works)

    def _set_may_chair(self, may_chair: bool) -> None:
        self.context.jobs.submit_write(
            partial(set_may_chair, self.context.workspace, [self.reviewer.key], may_chair)
        )

    def _set_eligibility_override(self, item_index: int) -> None:
        keys, is_eligible = [self.reviewer.key], _ELIGIBILITY_OVERRIDES[item_index]
        self.context.jobs.submit_write(
            partial(reviewer_service.set_eligibility_override, self.context.workspace, keys, is_eligible)
        )

    def edit_reviewer(self) -> None:
        key = self.reviewer.key
        dialog = PersonDialog(self, self.reviewer.person, self.note_label.text())
        if dialog.exec():
            overrides, note = dialog.get_changed_fields(), dialog.get_note()
            self.context.jobs.submit_write(
                partial(reviewer_service.update_reviewer, self.context.workspace, key, overrides, note)
            )

    def add_publications(self) -> None:
        add_reviewer_actions.add_publications(self.context, self.reviewer.key, ask_publication_paths(self))

    def add_leave(self) -> None:
        reviewer, dialog = self.reviewer, LeaveDialog(self)
        if dialog.exec():
            leave_actions.add_leave(self.context, self, reviewer, *dialog.get_date_range())

    def _remove_leave(self, start_date: date, end_date: date) -> None:
        key = self.reviewer.key
        self.context.jobs.submit_write(
            partial(reviewer_service.remove_leave, self.context.workspace, key, start_date, end_date)
        )

    def _ask_other_reviewer(self, title: str, accept_text: str) -> Reviewer | None:
        other_reviewers = [row.reviewer for key, row in self.rows_by_key.items() if key != self.reviewer.key]
        family_name = person_names.parse_name(self.reviewer.person.name).family_name
        dialog = ReviewerSelectionDialog(self, title, accept_text, other_reviewers, family_name)
        return dialog.table.get_current_row() if dialog.exec() else None

    def select_and_merge_duplicate(self) -> None:
        primary = self.reviewer
        if duplicate := self._ask_other_reviewer(
            tr("Which entry is also {name}?", name=primary.display_name), tr("Merge")
        ):
            merge_reviewers(self.context, primary, duplicate)

    def _unmerge_entry(self, entry_key: int) -> None:
        self.context.jobs.submit_write(
            partial(reviewer_service.unmerge_reviewer, self.context.workspace, entry_key)
        )

    def unassign_works(self, new_owner: Reviewer | None = None) -> None:
        context, reviewer = self.context, self.reviewer
        work_keys = self._get_selected_work_keys(is_unassigned=False)
        new_owner_key = new_owner.key if new_owner else None
        context.jobs.submit_write(
            partial(
                reviewer_service.unassign_works, context.workspace, reviewer.key, work_keys, new_owner_key
            ),
            lambda _: context.show_notification(
                tr("No longer counted for {name}.", name=reviewer.display_name)
            ),
        )

    def reassign_works(self) -> None:
        if new_owner := self._ask_other_reviewer(tr("Whose work is it?"), tr("Give to this person")):
            self.unassign_works(new_owner)

    def delete_works(self) -> None:
        work_keys = self._get_selected_work_keys(is_unassigned=False)
        task = partial(reviewer_service.set_works_deleted, self.context.workspace, work_keys)
        message = PluralMessage(
            "1 work was deleted from the pool.", "{count} works were deleted from the pool.", len(work_keys)
        )
        submit_undoable_write(
            self.context, partial(task, is_deleted=True), tr(message), partial(task, is_deleted=False)
        )

    def restore_works(self) -> None:
        key, work_keys = self.reviewer.key, self._get_selected_work_keys(is_unassigned=True)
        self.context.jobs.submit_write(
            partial(reviewer_service.restore_works, self.context.workspace, key, work_keys)
        )


class MultiSelectionPanel(QWidget):
    """The actions for a selection of several reviewers, or of removed reviewers."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._reviewers: list[Reviewer] = []
        self.heading_label = create_label(role="heading")
        self.names_label = create_label(role="muted", word_wrap=True)
        self.merge_button = create_button(
            tr("These are one person"), lambda: merge_reviewers(context, *self._reviewers)
        )
        self.restore_button = create_button(tr("Put back"), self._restore_reviewers, icon="undo")
        self.active_reviewer_buttons = [
            create_button(tr("May always review"), partial(self._set_eligibility_override, True)),
            create_button(tr("May never review"), partial(self._set_eligibility_override, False)),
            create_button(tr("As the rule says"), partial(self._set_eligibility_override, None)),
            create_button(tr("May chair"), partial(self._set_may_chair, True)),
            create_button(tr("May not chair"), partial(self._set_may_chair, False)),
            create_button(
                tr("Remove from the pool"),
                lambda: remove_reviewers(context, self._reviewers),
                variant="danger",
            ),
        ]
        button_layout = create_column_layout(
            self.merge_button, *self.active_reviewer_buttons, self.restore_button
        )
        self.setLayout(
            create_column_layout(
                self.heading_label, self.names_label, 8, create_row_layout(button_layout, None), None
            )
        )

    def show_reviewers(self, reviewers: list[Reviewer], *, is_removed: bool) -> None:
        self._reviewers = reviewers
        self.heading_label.setText(tr("Selected: {count}", count=len(reviewers)))
        self.names_label.setText(_format_names(reviewers))
        self.merge_button.setVisible(len(reviewers) == 2 and not is_removed)
        self.restore_button.setVisible(is_removed)
        for button in self.active_reviewer_buttons:
            button.setVisible(not is_removed)

    def _set_eligibility_override(self, is_eligible: bool | None) -> None:
        keys = [reviewer.key for reviewer in self._reviewers]
        self._context.jobs.submit_write(
            partial(reviewer_service.set_eligibility_override, self._context.workspace, keys, is_eligible)
        )

    def _set_may_chair(self, may_chair: bool) -> None:
        keys = [reviewer.key for reviewer in self._reviewers if bool(reviewer.person.may_chair) != may_chair]
        task = partial(set_may_chair, self._context.workspace, keys)
        message = (
            tr("Marked as possible chairs: {count}.", count=len(keys))
            if may_chair
            else tr("No longer proposed as chairs: {count}.", count=len(keys))
        )
        submit_undoable_write(self._context, partial(task, may_chair), message, partial(task, not may_chair))

    def _restore_reviewers(self) -> None:
        keys = [reviewer.key for reviewer in self._reviewers]
        self._context.jobs.submit_write(
            partial(reviewer_service.restore_reviewers, self._context.workspace, keys)
        )
