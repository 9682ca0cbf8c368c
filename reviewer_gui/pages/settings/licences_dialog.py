"""Show the licences of the third-party libraries."""

from importlib import metadata

from packaging.requirements import Requirement
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ml_core.common.paths import APP_NAME, RESOURCE_DIRECTORY
from reviewer_gui.localization import tr
from reviewer_gui.widgets import Dialog

# Written by the installers' build, with the full texts.
LICENCES_PATH = RESOURCE_DIRECTORY / "third-party-licences.txt"
# The `License` field of some packages holds the full text.
_MAX_LICENCE_LENGTH = 80


def load_licence_text() -> str:
    """Return the installer's licence file or, if there is none, one line per installed dependency."""
    if LICENCES_PATH.exists():
        return LICENCES_PATH.read_text(encoding="utf-8")
    return "\n".join(
        _format_licence_line(requirement.name)
        for requirement in map(Requirement, metadata.requires(APP_NAME) or ())
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""})
    )


def _format_licence_line(package_name: str) -> str:
    package = metadata.metadata(package_name)
    classifier_licences = [
        classifier.rpartition(" :: ")[2]
        for classifier in package.get_all("Classifier", [])
        if classifier.startswith("License")
    ]
    licences = (
        package.get_all("License-Expression") or classifier_licences or package.get_all("License") or []
    )
    licence_text = " ".join(", ".join(licences).split())
    return f"{package['Name']} {package['Version']}: {licence_text[:_MAX_LICENCE_LENGTH]}"


class LicencesDialog(Dialog):
    """A read-only view of `load_licence_text`."""

    def __init__(self, parent: QWidget) -> None:
        self.licences_view = QPlainTextEdit(load_licence_text(), readOnly=True, tabChangesFocus=True)
        self.licences_view.setAccessibleName(tr("Licences"))
        super().__init__(parent, tr("Licences"), (self.licences_view, 1))
        self.resize(720, 540)
        self.finished.connect(self.deleteLater)
