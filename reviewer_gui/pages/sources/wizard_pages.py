"""Define the wizard's second step for each kind of source."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from ml_core.common.errors import UserError
from ml_core.common.progress import ProgressCallback
from ml_core.services import sync
from ml_core.sources.settings import SourceSettings
from reviewer_gui import localization
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import (
    Banner,
    ask_directory,
    clear_layout,
    create_button,
    create_column_layout,
    create_combo_box,
    create_field_layout,
    create_label,
    create_line_edit,
    create_row_layout,
    create_scroll_area,
    open_path,
)

if TYPE_CHECKING:
    from ml_core.sources.openalex import Institution
    from ml_core.sources.tiss import Faculty

_INSTITUTION_NAME_ROLE = Qt.ItemDataRole.UserRole + 1


class WizardPage(QWidget):
    """Base class of the wizard's second step. It runs at most one network lookup at a time."""

    def __init__(self, context: AppContext, source_settings: SourceSettings) -> None:
        super().__init__()
        self.context = context
        self.source_settings = source_settings
        self.banner = Banner()
        self._lookup_job: Job | None = None

    def initialize_page(self) -> None:
        """Prepare the page each time it is shown."""

    def get_selection(self) -> sync.SourceSelection:
        """Return the selected sources. Raises `UserError` if the input is incomplete or invalid."""
        return sync.SourceSelection()

    def cancel_lookup(self) -> None:
        if self._lookup_job:
            self._lookup_job.cancel()

    def start_lookup[T](
        self, title: str, task: Callable[[ProgressCallback], T], on_success: Callable[[T], object]
    ) -> None:
        """Cancel the previous lookup and run `task`. A `UserError` is shown with a retry button."""

        def show_error(error: Exception) -> None:
            if not isinstance(error, UserError):
                raise error
            retry_action = (tr("Try again"), partial(self.start_lookup, title, task, on_success))
            self.banner.set_message(tr(error.message), "warning", retry_action)

        self.cancel_lookup()
        self.banner.set_message(f"{title} …")
        self._lookup_job = self.context.jobs.start_job(title, task, on_success, show_error)


class TuWienWizardPage(WizardPage):
    """Selects among the faculties that TISS lists."""

    def __init__(self, context: AppContext, source_settings: SourceSettings) -> None:
        super().__init__(context, source_settings)
        self.all_faculties_checkbox = QCheckBox(tr("All faculties"))
        self.all_faculties_checkbox.setChecked(not source_settings.faculty_codes)
        self.all_faculties_checkbox.toggled.connect(self._set_all_checked)
        self.faculty_checkboxes: dict[str, QCheckBox] = {}
        self._faculties_layout = create_column_layout()
        text = tr(
            "The staff comes from TISS, theses and publications from reposiTUm, and citations from OpenAlex. "
            "Which faculties do you find reviewers for?"
        )
        scroll_area = create_scroll_area(
            create_column_layout(
                self.all_faculties_checkbox,
                create_row_layout(22, (self._faculties_layout, 1), spacing=0),
                None,
            )
        )
        self.setLayout(
            create_column_layout(
                create_label(text, "muted", word_wrap=True), (scroll_area, 1), self.banner, spacing=12
            )
        )

    def initialize_page(self) -> None:
        if not self.faculty_checkboxes:
            task = partial(sync.fetch_faculties, self.context.workspace)
            self.start_lookup(tr("Asking TISS for the faculties"), task, self._show_faculties)

    def get_selection(self) -> sync.SourceSelection:
        if self.all_faculties_checkbox.isChecked():
            return sync.create_tu_wien_selection(None)
        if not self.faculty_checkboxes:
            return sync.create_tu_wien_selection(self.source_settings.faculty_codes)
        checked_codes = [code for code, checkbox in self.faculty_checkboxes.items() if checkbox.isChecked()]
        return sync.create_tu_wien_selection(checked_codes)

    def _show_faculties(self, faculties: list[Faculty]) -> None:
        self.banner.set_message("")
        clear_layout(self._faculties_layout)
        for faculty in faculties:
            name = faculty.name_de if localization.get_current_language() == "de" else faculty.name
            checkbox = self.faculty_checkboxes[faculty.code] = QCheckBox(
                f"{faculty.code}  {name}".replace("&", "&&")
            )
            checkbox.setChecked(
                not self.source_settings.faculty_codes or faculty.code in self.source_settings.faculty_codes
            )
            checkbox.clicked.connect(self._update_all_faculties_checkbox)
            self._faculties_layout.addWidget(checkbox)

    def _set_all_checked(self, is_checked: bool) -> None:
        for checkbox in self.faculty_checkboxes.values():
            checkbox.setChecked(is_checked)

    def _update_all_faculties_checkbox(self) -> None:
        are_all_checked = all(checkbox.isChecked() for checkbox in self.faculty_checkboxes.values())
        with QSignalBlocker(self.all_faculties_checkbox):
            self.all_faculties_checkbox.setChecked(are_all_checked)


class UniversityWizardPage(WizardPage):
    """Selects a repository by its URL, and an institution in OpenAlex."""

    def __init__(self, context: AppContext, source_settings: SourceSettings) -> None:
        source_settings = source_settings.configure_tu_wien(False)
        super().__init__(context, source_settings)
        self.repository_url_edit = create_line_edit(
            tr("Address of the repository"), "https://repository.example.edu"
        )
        self.repository_url_edit.setText(source_settings.repository_url)
        self.institution_name_edit = create_line_edit(
            tr("Name of the university"), tr("For example University of Graz")
        )
        self.institution_name_edit.setText(source_settings.institution_name)
        self.search_button = create_button(tr("Look up"), self.find_institution, icon="search")
        self.institution_combo_box = create_combo_box(
            tr("Institution in OpenAlex"), {"": tr("Do not use OpenAlex")}
        )
        if source_settings.institution_id:
            self._add_institution_item(
                source_settings.institution_id,
                source_settings.institution_name or source_settings.institution_id,
                source_settings.institution_name,
            )
            self.institution_combo_box.setCurrentIndex(1)
        self._last_query = self.institution_name_edit.text()
        self.setLayout(
            create_column_layout(
                create_label(
                    tr("The repository gives theses and supervisors; OpenAlex adds their publications."),
                    "muted",
                    word_wrap=True,
                ),
                8,
                create_field_layout(tr("Address of the repository"), self.repository_url_edit),
                create_label(
                    tr(
                        "Any page of a DSpace, EPrints, OPUS, MyCoRe, Pure or Invenio repository, "
                        "or an OAI-PMH address."
                    ),
                    "small",
                    word_wrap=True,
                ),
                10,
                create_label(tr("Name of the university"), "caption"),
                create_row_layout((self.institution_name_edit, 1), self.search_button),
                4,
                create_field_layout(tr("Institution in OpenAlex"), self.institution_combo_box),
                None,
                self.banner,
                spacing=6,
            )
        )

    def initialize_page(self) -> None:
        self.repository_url_edit.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.focusWidget() is self.institution_name_edit and event.key() in (
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
        ):
            self.find_institution()
        else:
            super().keyPressEvent(event)

    def find_institution(self) -> None:
        if query := self.institution_name_edit.text().strip():
            self._last_query = self.institution_name_edit.text()
            task = partial(sync.find_institutions, self.context.workspace, query)
            self.start_lookup(tr("Asking OpenAlex"), task, self._show_institutions)

    def get_selection(self) -> sync.SourceSelection:
        query = self.institution_name_edit.text()
        if query.strip() and query != self._last_query:
            raise UserError("Look up the university first, or empty its name.")
        return sync.create_university_selection(
            self.repository_url_edit.text(),
            self.institution_combo_box.currentData(),
            self.institution_combo_box.currentData(_INSTITUTION_NAME_ROLE) or "",
        )

    def _show_institutions(self, institutions: list[Institution]) -> None:
        while self.institution_combo_box.count() > 1:
            self.institution_combo_box.removeItem(1)
        for institution in institutions:
            count_text = tr("publications: {count}", count=format_number(institution.work_count))
            item_text = " · ".join(filter(None, (institution.name, institution.location, count_text)))
            self._add_institution_item(institution.id, item_text, institution.name)
        self.institution_combo_box.setCurrentIndex(1 if institutions else 0)
        self.banner.set_message(
            "" if institutions else tr("OpenAlex knows no institution of this name. Try its English name.")
        )

    def _add_institution_item(self, institution_id: str, item_text: str, name: str) -> None:
        combo_box = self.institution_combo_box
        combo_box.addItem(item_text, institution_id)
        combo_box.setItemData(combo_box.count() - 1, name, _INSTITUTION_NAME_ROLE)


class FileImportWizardPage(WizardPage):
    """Explains the table import, and saves its templates."""

    def __init__(self, context: AppContext, source_settings: SourceSettings) -> None:
        super().__init__(context, source_settings)
        self.save_templates_button = create_button(tr("Save templates…"), self._save_templates, icon="export")
        introduction = tr(
            "A list of past theses with their abstracts and supervisors is enough to start. "
            "Lists of people and publications make the suggestions better."
        )
        instructions = tr(
            "Use your own Excel or CSV files, with English or German headings, or fill in the templates. "
            "Separate several names in one cell with semicolons: Roth, Ada; Falk, Ben."
        )
        self.setLayout(
            create_column_layout(
                create_label(introduction, word_wrap=True),
                create_label(instructions, "muted", word_wrap=True),
                create_row_layout(self.save_templates_button, None),
                None,
                self.banner,
                spacing=12,
            )
        )

    def _save_templates(self) -> None:
        from ml_core.export.templates import write_import_templates

        output_directory = ask_directory(self, tr("Folder for the templates"))
        if output_directory is None:
            return
        try:
            paths = write_import_templates(output_directory, localization.get_current_language())
        except UserError as error:
            self.banner.set_message(tr(error.message), "danger")
            return
        text = tr("Ready to fill in: {names}", names=", ".join(path.name for path in paths))
        self.banner.set_message(
            text, "success", (tr("Show the folder"), partial(open_path, output_directory))
        )
