"""Show the results of several methods for one abstract, with relevance judgments and P@k."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QPlainTextEdit, QWidget

from ml_core.domain.records import Suggestion
from ml_core.experiments import comparison, metrics, relevance_judgments
from ml_core.services.search import DEFAULT_METHOD
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import (
    CardList,
    ReviewerCard,
    add_shortcut,
    create_button,
    create_column_layout,
    create_combo_box,
    create_label,
    create_row_layout,
)

_INITIAL_METHODS = (DEFAULT_METHOD, "bm25", "tfidf")

type RelevanceCallback = Callable[[int, bool], None]


class RelevanceCard(ReviewerCard):
    """A reviewer card with a relevance checkbox."""

    def __init__(self, on_judgment: RelevanceCallback) -> None:
        super().__init__()
        self.relevant_checkbox = QCheckBox(tr("Relevant"))
        self.relevant_checkbox.clicked.connect(
            lambda is_checked: on_judgment(self.suggestion.reviewer.key, is_checked)
        )
        self.activated.connect(self.relevant_checkbox.click)
        # Three lists share the width, so the badge moves from the name row to the checkbox row.
        self.body_layout.insertLayout(2, create_row_layout(self.relevant_checkbox, None, self.fit_badge))
        self.body_layout.insertSpacing(2, 4)

    def set_suggestion(self, suggestion: Suggestion) -> None:
        # Show a single evidence item, so that several cards fit on the screen.
        snippet = "" if suggestion.evidence else suggestion.snippet
        super().set_suggestion(
            replace(suggestion, evidence=suggestion.evidence[:1], snippet=snippet, signals=())
        )
        self.email_label.hide()
        self.signals_label.hide()


class MethodResultsView(QWidget):
    """The method selector, P@k values and reviewer cards of one method."""

    def __init__(self, initial_method: str, on_judgment: RelevanceCallback) -> None:
        super().__init__()
        self.method_combo_box = create_combo_box(tr("Method"), {initial_method: initial_method})
        self.precision_label = create_label(role="caption")
        self.card_list = CardList(partial(RelevanceCard, on_judgment))
        self.setLayout(
            create_column_layout(self.method_combo_box, self.precision_label, (self.card_list, 1), spacing=6)
        )

    def set_methods(self, method_names: list[str]) -> None:
        selected_name = self.method_combo_box.currentText()
        self.method_combo_box.clear()
        self.method_combo_box.addItems([DEFAULT_METHOD, *method_names])
        self.method_combo_box.setCurrentText(selected_name)

    def show_relevance_judgments(self, relevant_keys: set[int]) -> None:
        ranked_keys = [card.suggestion.reviewer.key for card in self.card_list.cards]
        for reviewer_key, card in zip(ranked_keys, self.card_list.cards, strict=True):
            if isinstance(card, RelevanceCard):
                card.relevant_checkbox.setChecked(reviewer_key in relevant_keys)
        precisions = {
            cutoff: metrics.compute_precision_at_k(ranked_keys, relevant_keys, cutoff)
            for cutoff in metrics.PRECISION_CUTOFFS
        }
        precision_texts = (
            f"P@{cutoff} {format_number(precision, 2)}" for cutoff, precision in precisions.items()
        )
        self.precision_label.setText(" · ".join(precision_texts) if ranked_keys else "")


class ComparisonView(QWidget):
    """The comparison tab. A judgment applies to a reviewer and an abstract, in every method's list."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._abstract, self._request_id = context, "", 0
        self._relevant_keys: set[int] = set()
        self.abstract_edit = QPlainTextEdit(tabChangesFocus=True)
        self.abstract_edit.setAccessibleName(tr("Abstract"))
        self.abstract_edit.setPlaceholderText(tr("Paste an abstract to compare the methods on."))
        self.abstract_edit.setFixedHeight(64)
        self.compare_button = create_button(
            tr("Compare methods"), self.compare_methods, icon="search", variant="primary"
        )
        hint_label = create_label(
            tr("Tick the reviewers who fit the abstract. P@k is their share among the first k."), "small"
        )
        self.method_views = [MethodResultsView(name, self._save_judgment) for name in _INITIAL_METHODS]
        for view in self.method_views:
            view.method_combo_box.activated.connect(self.compare_methods)
        results_layout = create_row_layout(*((view, 1) for view in self.method_views), spacing=12)
        self.setLayout(
            create_column_layout(
                create_row_layout((self.abstract_edit, 1), create_column_layout(self.compare_button, None)),
                hint_label,
                (results_layout, 1),
            )
        )
        add_shortcut(self, "Ctrl+Return", self.compare_methods)

    def set_methods(self, method_names: list[str]) -> None:
        for view in self.method_views:
            view.set_methods(method_names)

    def compare_methods(self) -> None:
        if not (abstract := self.abstract_edit.toPlainText().strip()):
            self.abstract_edit.setFocus()
            return
        self._request_id += 1
        workspace = self._context.workspace
        method_names = [view.method_combo_box.currentText() for view in self.method_views]
        self._context.jobs.start_job(
            tr("Compare methods"),
            partial(comparison.compare_methods, workspace, abstract, method_names),
            partial(self._load_judgments, self._request_id, abstract),
        )

    def _load_judgments(
        self, request_id: int, abstract: str, suggestion_lists: list[tuple[Suggestion, ...]]
    ) -> None:
        # The write queue runs in order, so this read sees every judgment that was submitted before it.
        self._context.jobs.submit_write(
            partial(relevance_judgments.load_relevance_judgments, self._context.workspace, abstract),
            partial(self._show_results, request_id, abstract, suggestion_lists),
        )

    def _show_results(
        self,
        request_id: int,
        abstract: str,
        suggestion_lists: list[tuple[Suggestion, ...]],
        relevant_keys: set[int],
    ) -> None:
        if request_id != self._request_id:
            return
        # For an unchanged abstract, the judgments in memory may be newer than those that were loaded.
        if abstract != self._abstract:
            self._abstract, self._relevant_keys = abstract, relevant_keys
        for view, suggestions in zip(self.method_views, suggestion_lists, strict=True):
            view.card_list.set_suggestions(suggestions)
            view.show_relevance_judgments(self._relevant_keys)

    def _save_judgment(self, reviewer_key: int, is_relevant: bool) -> None:
        self._relevant_keys = (
            self._relevant_keys | {reviewer_key} if is_relevant else self._relevant_keys - {reviewer_key}
        )
        self._context.jobs.submit_write(
            partial(
                relevance_judgments.save_relevance_judgments,
                self._context.workspace,
                self._abstract,
                self._relevant_keys,
            )
        )
        for view in self.method_views:
            view.show_relevance_judgments(self._relevant_keys)
