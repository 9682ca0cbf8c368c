"""Edit the sources' endpoints, field names and API key."""

from collections.abc import Mapping
from functools import partial

from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from ml_core.common.errors import UserError
from ml_core.services.sync import API_KEY_OPTION, update_source_options, validate_source_option
from ml_core.sources.settings import validate_api_key
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.widgets import (
    Banner,
    Dialog,
    SegmentedControl,
    create_column_layout,
    create_form_layout,
    create_label,
    create_line_edit,
    create_scroll_area,
)


def _get_sections() -> dict[str, tuple[str, dict[str, str]]]:
    """Return each section's hint and its captions by option name, keyed by the section's title."""
    reset_hint = tr("An emptied field goes back to its default.")
    list_hint = tr("Separate several names with commas.")
    return {
        tr("General"): (
            tr("The key is optional. It stays on this computer, outside backups and exports."),
            {
                API_KEY_OPTION: tr("OpenAlex key"),
                "years": tr("Years to read back"),
                "repository_set": tr("Only this OAI-PMH set"),
                "pause": tr("Seconds between requests"),
                "timeout": tr("Seconds to wait for an answer"),
            },
        ),
        tr("Addresses"): (
            reset_hint,
            {
                "tiss_units": tr("TISS: staff"),
                "tiss_profiles": tr("TISS: research profiles"),
                "repositum_theses": tr("reposiTUm: theses"),
                "repositum_publications": tr("reposiTUm: publications"),
                "repositum_oai": tr("reposiTUm: OAI-PMH"),
                "repositum_pages": tr("reposiTUm: record pages"),
                "openalex": tr("OpenAlex"),
            },
        ),
        tr("Repository fields"): (
            f"{list_hint} {reset_hint}",
            {
                "title": tr("Title"),
                "abstract": tr("Abstract"),
                "authors": tr("Authors"),
                "supervisors": tr("Supervisors"),
                "committee": tr("Committee"),
                "date": tr("Date"),
                "type": tr("Kind of work"),
                "keywords": tr("Keywords"),
                "department": tr("Department"),
                "doi": tr("DOI"),
                "link": tr("Link"),
            },
        ),
        tr("TISS fields"): (
            f"{list_hint} {reset_hint}",
            {
                "tiss_children": tr("Sub-units"),
                "tiss_employees": tr("Employees"),
                "tiss_id": tr("TISS id"),
                "tiss_name": tr("Parts of the name"),
                "tiss_titles": tr("Academic titles"),
                "tiss_function": tr("Function"),
                "tiss_email": tr("Email"),
                "tiss_orcid": tr("ORCID"),
            },
        ),
    }


class SourceOptionsDialog(Dialog):
    """Edits `option_texts`, the result of `get_source_options`. Saves nothing while any value is invalid."""

    def __init__(self, parent: QWidget, context: AppContext, option_texts: Mapping[str, str]) -> None:
        self._context = context
        self.line_edits: dict[str, QLineEdit] = {}
        self._section_indices: dict[str, int] = {}
        self._section_stack = QStackedWidget()
        sections = _get_sections()
        for section_index, (hint, captions) in enumerate(sections.values()):
            for name, caption in captions.items():
                self._section_indices[name] = section_index
                line_edit = self.line_edits[name] = create_line_edit(caption)
                line_edit.setText(option_texts[name])
                line_edit.setCursorPosition(0)
            form = create_form_layout(
                *((caption, self.line_edits[name]) for name, caption in captions.items())
            )
            hint_label = create_label(hint, "small", word_wrap=True)
            self._section_stack.addWidget(create_scroll_area(create_column_layout(form, 4, hint_label, None)))
        self.line_edits[API_KEY_OPTION].setEchoMode(QLineEdit.EchoMode.Password)
        self.section_selector = SegmentedControl(tr("Section"), dict(enumerate(sections)))
        self.section_selector.value_changed.connect(self._section_stack.setCurrentIndex)
        self.banner = Banner()
        items = (self.section_selector, (self._section_stack, 1), self.banner)
        super().__init__(parent, tr("Settings of the sources"), *items, accept_text=tr("Save"))
        self.resize(820, 640)

    def accept(self) -> None:
        input_texts = {name: line_edit.text() for name, line_edit in self.line_edits.items()}
        for name, input_text in input_texts.items():
            try:
                if name == API_KEY_OPTION:
                    validate_api_key(input_text)
                else:
                    validate_source_option(name, input_text)
            except UserError as error:
                self._show_validation_error(name, error)
                return
        api_key = input_texts.pop(API_KEY_OPTION)
        task = partial(update_source_options, self._context.workspace, input_texts, api_key)
        self._context.jobs.submit_write(task)
        super().accept()

    def _show_validation_error(self, name: str, error: UserError) -> None:
        self.section_selector.set_value(self._section_indices[name])
        self._section_stack.setCurrentIndex(self._section_indices[name])
        self.line_edits[name].setFocus()
        self.banner.set_message(f"{self.line_edits[name].accessibleName()}: {tr(error.message)}", "danger")
