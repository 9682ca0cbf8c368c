"""Show the candidates for external review of one submission, and offer the wider search."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QWidget

from ml_core.common.errors import UserError
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import Submission, Suggestion
from ml_core.services import external_reviewers
from ml_core.services.external_reviewers import ExternalSearchResult
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import tr
from reviewer_gui.widgets import (
    Banner,
    CardList,
    Dialog,
    EmptyState,
    ReviewerCard,
    create_button,
    create_column_layout,
    create_label,
    create_line_edit,
    create_row_layout,
)


class CandidateCard(ReviewerCard):
    """A reviewer card with one button, which is hidden if the candidate is excluded."""

    def __init__(self, button_text: str, on_choose: Callable[[Suggestion], object]) -> None:
        super().__init__()
        self.unsetCursor()
        self.choose_button = create_button(button_text, lambda: on_choose(self.suggestion), icon="add")
        self.choose_button.setProperty("compact", True)
        self.toolbar_layout.addWidget(self.choose_button)

    def set_suggestion(self, suggestion: Suggestion) -> None:
        super().set_suggestion(suggestion)
        self.choose_button.setVisible(not any(conflict.is_exclusion for conflict in suggestion.conflicts))


class ExternalReviewersDialog(Dialog):
    """Adds the chosen candidate to the pool, and then calls `on_added` with the stored reviewer's card."""

    def __init__(
        self,
        context: AppContext,
        parent: QWidget,
        submission: Submission,
        button_text: str,
        on_added: Callable[[Suggestion], object],
    ) -> None:
        super().__init__(parent, tr("External reviewers"))
        self._context, self._submission, self._on_added = context, submission, on_added
        self._job: Job | None = None
        self.search_result = ExternalSearchResult()
        self.caption_label = create_label(role="small", word_wrap=True)
        self.show_conflicted_button = create_button("", self._render_result, variant="link")
        self.show_conflicted_button.setCheckable(True)
        self.notice_banner = Banner()
        self.card_list = CardList(partial(CandidateCard, button_text, self._add_candidate))
        self.status_view = EmptyState("people", "", "")
        self.content_stack = QStackedWidget()
        self.content_stack.addWidget(self.status_view)
        self.content_stack.addWidget(self.card_list)
        self.progress_bar = QProgressBar(maximum=0, textVisible=False)
        self.terms_edit = create_line_edit(
            tr("Search terms"), tr("General terms in English, separated by commas")
        )
        self.search_button = create_button(tr("Send to OpenAlex"), self._search_openalex, icon="search")
        self.body_layout.addLayout(create_row_layout((self.caption_label, 1), self.show_conflicted_button))
        self.body_layout.addWidget(self.notice_banner)
        self.body_layout.addWidget(self.content_stack, 1)
        self.body_layout.addLayout(
            create_column_layout(
                self.progress_bar,
                create_row_layout(create_label(tr("Wider search")), (self.terms_edit, 1), self.search_button),
                spacing=6,
            )
        )
        privacy_note = (
            tr("The demo pool contacts no service. The wider search works with your own pool.")
            if context.workspace.is_demo
            else tr("Only these terms are sent, and only on this click. The thesis stays on this computer.")
        )
        self.button_layout.insertWidget(0, create_label(privacy_note, "small", word_wrap=True), 100)
        # Enter in the terms must neither send them nor close the dialog.
        self.accept_button.setDefault(False)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.finished.connect(self._cancel_search)
        self.resize(820, 660)
        self._render_result()
        self.status_view.set_content(tr("Looking for reviewers…"), tr("The cards appear here in a moment."))
        self._start_search(partial(external_reviewers.find_external_reviewers, context.workspace, submission))

    def _search_openalex(self) -> None:
        workspace, terms_text = self._context.workspace, self.terms_edit.text()
        self._start_search(
            partial(external_reviewers.search_openalex, workspace, self._submission, terms_text)
        )

    def _start_search(self, task: Callable[[ProgressCallback], ExternalSearchResult]) -> None:
        self._set_job(self._context.jobs.start_job("", task, self._show_result, self._show_error))

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self.progress_bar.setVisible(job is not None)
        self.search_button.setEnabled(job is None and not self._context.workspace.is_demo)

    def _cancel_search(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None

    def _show_result(self, search_result: ExternalSearchResult) -> None:
        # A job can finish after the dialog was closed and deleted.
        if self._job:
            self._set_job(None)
            self.search_result = search_result
            self.terms_edit.setText(self.terms_edit.text() or ", ".join(search_result.proposed_terms))
            self.notice_banner.set_message(" ".join(map(tr, search_result.notices)), "warning")
            self.show_conflicted_button.setChecked(False)
            self._render_result()

    def _show_error(self, error: Exception) -> None:
        if not isinstance(error, UserError):
            self._context.report_error(error)
        if self._job:
            self._set_job(None)
            self.notice_banner.set_message(
                tr(error.message) if isinstance(error, UserError) else "", "danger"
            )
            self._render_result()

    def _render_result(self) -> None:
        conflicted_suggestions = self.search_result.conflicted_suggestions
        if self.show_conflicted_button.isChecked():
            suggestions, button_text = conflicted_suggestions, tr("Back to the suggestions")
            caption = tr("These people would fit, but have a tie to this thesis, such as to its supervisor.")
        else:
            suggestions = self.search_result.suggestions
            button_text = tr("Show people with a conflict ({count})", count=len(conflicted_suggestions))
            caption = tr("Outside authors of the pool's publications, and authors whom the thesis cites.")
        self.caption_label.setText(caption)
        self.show_conflicted_button.setText(button_text)
        self.show_conflicted_button.setAccessibleName(button_text)
        self.show_conflicted_button.setVisible(bool(conflicted_suggestions))
        self.card_list.set_suggestions(suggestions)
        self.card_list.scroll_area.verticalScrollBar().setValue(0)
        self.status_view.set_content(
            tr("Nobody to suggest"),
            tr("Open the thesis's PDF, so that its references count, or use the wider search."),
        )
        self.content_stack.setCurrentWidget(self.card_list if suggestions else self.status_view)

    def _add_candidate(self, suggestion: Suggestion) -> None:
        on_added, workspace = self._on_added, self._context.workspace
        self._context.jobs.submit_write(
            partial(external_reviewers.add_external_reviewer, workspace, self.search_result, suggestion),
            lambda change_set: on_added(change_set.result),
        )
        self.accept()
