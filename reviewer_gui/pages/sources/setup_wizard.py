"""Select the pool's sources in a two-step wizard."""

from functools import partial

from PySide6.QtWidgets import QRadioButton, QStackedWidget, QWidget

from ml_core.common.errors import UserError
from ml_core.services.sync import select_sources
from ml_core.sources.settings import SourceSettings
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.sources.page import START_SYNC_ITEM
from reviewer_gui.pages.sources.wizard_pages import (
    FileImportWizardPage,
    TuWienWizardPage,
    UniversityWizardPage,
    WizardPage,
)
from reviewer_gui.widgets import (
    Banner,
    Dialog,
    Panel,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
)


class SetupWizard(Dialog):
    """Saves the selected sources, and starts the first sync or import."""

    def __init__(
        self, context: AppContext, source_settings: SourceSettings, parent: QWidget | None = None
    ) -> None:
        self._context = context
        self.tu_wien_page = TuWienWizardPage(context, source_settings)
        self.university_page = UniversityWizardPage(context, source_settings)
        self.file_import_page = FileImportWizardPage(context, source_settings)
        texts_by_page = {
            self.tu_wien_page: (
                tr("TU Wien"),
                tr("From TISS, reposiTUm and OpenAlex. You choose the faculties."),
            ),
            self.university_page: (tr("Another university"), tr("From its repository and from OpenAlex.")),
            self.file_import_page: (
                tr("From files"),
                tr("From Excel or CSV tables. There are templates to fill in."),
            ),
        }
        self.radio_buttons = {page: QRadioButton(title) for page, (title, _) in texts_by_page.items()}
        options_layout = create_column_layout(spacing=18)
        for page, (_, explanation) in texts_by_page.items():
            self.radio_buttons[page].setAccessibleDescription(explanation)
            hint_layout = create_row_layout(
                24, (create_label(explanation, "muted", word_wrap=True), 1), spacing=0
            )
            options_layout.addLayout(create_column_layout(self.radio_buttons[page], hint_layout, spacing=2))
        privacy_banner = Banner(
            tr("A sync only reads public data. Nothing about a thesis under review is sent.")
        )
        self._start_page = QWidget()
        question_label = create_label(tr("Where should the reviewers come from?"), "muted")
        self._start_page.setLayout(
            create_column_layout(question_label, Panel(options_layout), None, privacy_banner, spacing=14)
        )
        uses_other_university = source_settings.get_enabled_sources() and not source_settings.use_tu_wien
        self.radio_buttons[self.university_page if uses_other_university else self.tu_wien_page].setChecked(
            True
        )
        self._page_stack = QStackedWidget()
        for widget in (self._start_page, *texts_by_page):
            self._page_stack.addWidget(widget)
        super().__init__(parent, tr("Set up the pool"), (self._page_stack, 1), accept_text=tr("Next"))
        self.back_button = create_button(tr("Back"), lambda: self._show_page(self._start_page), icon="back")
        self.button_layout.insertWidget(0, self.back_button)
        self.resize(620, 470)
        self._show_page(self._start_page)

    def accept(self) -> None:
        page = self._page_stack.currentWidget()
        if not isinstance(page, WizardPage):
            self._show_page(
                next(target for target, button in self.radio_buttons.items() if button.isChecked())
            )
        elif page is self.file_import_page:
            super().accept()
            self._context.navigator.import_requested.emit([])
        else:
            self._save_selection_and_sync(page)

    def done(self, result: int) -> None:
        for page in self.radio_buttons:
            page.cancel_lookup()
        super().done(result)

    def _save_selection_and_sync(self, page: WizardPage) -> None:
        try:
            selection = page.get_selection()
        except UserError as error:
            page.banner.set_message(tr(error.message), "danger")
            return
        super().accept()
        context = self._context
        context.jobs.submit_write(
            partial(select_sources, context.workspace, selection),
            lambda _: context.navigator.navigate_to_page(PageId.SOURCES, START_SYNC_ITEM),
        )

    def _show_page(self, page: QWidget) -> None:
        self._page_stack.setCurrentWidget(page)
        self.back_button.setVisible(page is not self._start_page)
        accept_texts = {self._start_page: tr("Next"), self.file_import_page: tr("Choose files…")}
        accept_text = accept_texts.get(page, tr("Start the sync"))
        self.accept_button.setText(accept_text)
        self.accept_button.setAccessibleName(accept_text)
        if isinstance(page, WizardPage):
            page.initialize_page()
