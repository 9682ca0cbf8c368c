"""Display word-wrapped rich text with cached layout heights."""

from PySide6.QtGui import QPainter, QPaintEvent, QTextDocument
from PySide6.QtWidgets import QSizePolicy, QWidget


class RichTextView(QWidget):
    """A view of application-generated HTML, without link support.

    QLabel repeats its text layout for every size that a parent layout queries, which took 100 ms for ten
    cards.
    """

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._markup = ""
        self._document = QTextDocument(self)
        self._document.setDocumentMargin(0)
        self._document.setUndoRedoEnabled(False)
        # Wide enough for a four-digit year.
        self.tab_stop_width = self.fontMetrics().horizontalAdvance("0000") + 10
        option = self._document.defaultTextOption()
        option.setTabStopDistance(self.tab_stop_width)
        self._document.setDefaultTextOption(option)
        self._heights_by_width: dict[int, int] = {}

    def text(self) -> str:
        return self._markup

    def setText(self, markup: str) -> None:
        if markup != self._markup:
            self._markup = markup
            self._heights_by_width.clear()
            self._document.setHtml(markup)
            self.updateGeometry()
            self.update()

    def _set_text_width(self, width: int) -> None:
        if self._document.textWidth() != width:
            self._document.setTextWidth(width)

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights_by_width:
            self._set_text_width(width)
            self._heights_by_width[width] = round(self._document.size().height())
        return self._heights_by_width[width]

    def paintEvent(self, event: QPaintEvent) -> None:
        self._set_text_width(self.width())
        with QPainter(self) as painter:
            self._document.drawContents(painter)
