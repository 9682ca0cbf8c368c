"""Show the result of an import into the pool."""

from collections.abc import Sequence

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ml_core.common.messages import Message
from ml_core.domain.import_summary import ImportSummary
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.merge_list import MergeList
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import Dialog, Panel, create_field_layout, create_label, create_row_layout

# A file of the wrong kind can fail in every row.
MAX_DISPLAYED_SKIP_REASONS = 500
_MIN_WIDTH, _MIN_WIDTH_WITH_MERGES = 560, 900


def format_skip_reasons(skip_reasons: Sequence[Message]) -> str:
    """Return one line for each of the first `MAX_DISPLAYED_SKIP_REASONS`, and the count of the others."""
    lines = [tr(reason) for reason in skip_reasons[:MAX_DISPLAYED_SKIP_REASONS]]
    if omitted_count := len(skip_reasons) - len(lines):
        lines.append(tr("… and {count} more", count=format_number(omitted_count)))
    return "\n".join(lines)


class ImportSummaryDialog(Dialog):
    """The counts of an import, its merges, and the reasons for skipped rows."""

    def __init__(self, parent: QWidget, context: AppContext, summary: ImportSummary) -> None:
        captions = (tr("added"), tr("updated"), tr("unchanged"), tr("skipped"))
        count_labels = [create_label(role="title") for _ in captions]
        tiles = [
            Panel(label, create_label(caption, "muted"), spacing=0)
            for label, caption in zip(count_labels, captions, strict=True)
        ]
        super().__init__(parent, tr("Import finished"), create_row_layout(*[(tile, 1) for tile in tiles]))
        self._count_labels = count_labels
        self._show_counts(summary)
        self.setMinimumWidth(_MIN_WIDTH_WITH_MERGES if summary.merges else _MIN_WIDTH)
        self.merge_list = MergeList(context)
        self.body_layout.addWidget(self.merge_list, 1)
        self.merge_list.show_summary(summary)
        self.merge_list.summary_changed.connect(self._show_counts)
        if summary.skip_reasons:
            self.skip_reasons_view = QPlainTextEdit(
                format_skip_reasons(summary.skip_reasons), readOnly=True, tabChangesFocus=True
            )
            self.body_layout.addLayout(
                create_field_layout(tr("Why rows were skipped"), self.skip_reasons_view)
            )

    def _show_counts(self, summary: ImportSummary) -> None:
        counts = (
            summary.added_count,
            summary.updated_count,
            summary.unchanged_count,
            len(summary.skip_reasons),
        )
        for label, count in zip(self._count_labels, counts, strict=True):
            label.setText(format_number(count))
