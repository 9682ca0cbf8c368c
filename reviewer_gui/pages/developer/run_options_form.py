"""Collect the options of a run, showing only the fields that apply to the selected task."""

from copy import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from ml_core.experiments import registry
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.retraining_notice import get_retraining_notice
from reviewer_gui.localization import tr
from reviewer_gui.widgets import (
    Banner,
    ask_directory,
    ask_open_paths,
    create_button,
    create_column_layout,
    create_combo_box,
    create_form_layout,
    create_label,
    create_line_edit,
    create_row_layout,
)


def get_task_names() -> dict[ExperimentKind, str]:
    """Return the translated display name of each kind of run."""
    return {
        ExperimentKind.RANKER: tr("Retrain the ranker"),
        ExperimentKind.EVALUATION: tr("Score the ranker in use"),
        ExperimentKind.PENZ: tr("Study: Penz 2021"),
        ExperimentKind.READNEXT: tr("Study: readnext"),
    }


def _get_task_description(task: ExperimentKind) -> str:
    return {
        ExperimentKind.RANKER: tr(
            "Learns from this pool and its confirmed boards. The result takes over only if it wins "
            "on the newest theses."
        ),
        ExperimentKind.EVALUATION: tr(
            "Asks for the pool's newest theses and looks where their real people stand."
        ),
        ExperimentKind.PENZ: tr(
            "Networks over sentence vectors rank research profiles. The first run can take hours."
        ),
        ExperimentKind.READNEXT: tr(
            "Citations and language models recommend works, and through them their people."
        ),
    }[task]


def _create_spin_box(value: int, zero_text: str = "", maximum: int = 1_000_000) -> QSpinBox:
    spin_box = QSpinBox(minimum=0, maximum=maximum, value=value)
    spin_box.setSpecialValueText(zero_text)
    return spin_box


class RunOptionsForm(QWidget):
    """The form for the `ExperimentOptions` of the next run."""

    def __init__(self) -> None:
        super().__init__()
        defaults = ExperimentOptions()
        self.task_combo_box = create_combo_box(
            tr("Run"), {task.value: name for task, name in get_task_names().items()}
        )
        self._description_label = create_label(role="small", word_wrap=True)
        self.method_combo_box = create_combo_box(tr("Method"))
        self.encoder_edit = create_line_edit(tr("Encoder"), tr("Standard, or a hub name or folder"))
        self.model_path_edit = create_line_edit(tr("Model files"), tr("Optional file or folder"))
        self.fine_tune_checkbox = QCheckBox(tr("Fine-tune the encoder"))
        self.baselines_checkbox = QCheckBox(tr("With baselines and ablation"))
        self.baselines_checkbox.setChecked(True)
        self.temporal_split_checkbox = QCheckBox(tr("Split by time"))
        self.full_settings_checkbox = QCheckBox(tr("The thesis's full settings"))
        self.departments_edit = create_line_edit(tr("Departments"), tr("All, or names with semicolons"))
        self.cutoff_year_spin_box = _create_spin_box(0, tr("All but the newest theses"), 9999)
        self.work_limit_spin_box = _create_spin_box(0, tr("All"))
        self.epochs_spin_box = _create_spin_box(0, tr("The model's own"), 1000)
        self.seed_spin_box = _create_spin_box(defaults.seed)
        create_browse_button = partial(create_button, icon="folder", icon_only=True)
        self._encoder_row = create_row_layout(
            (self.encoder_edit, 1), create_browse_button(tr("Choose a folder"), self._browse_for_encoder)
        )
        self._model_path_row = create_row_layout(
            (self.model_path_edit, 1),
            create_browse_button(tr("Choose the files"), self._browse_for_model_files),
        )
        self._form_layout = create_form_layout(
            (tr("Method"), self.method_combo_box),
            (tr("Model files"), self._model_path_row),
            (tr("Encoder"), self._encoder_row),
            ("", self.fine_tune_checkbox),
            (tr("Known up to"), self.cutoff_year_spin_box),
            ("", self.baselines_checkbox),
            (tr("Departments"), self.departments_edit),
            (tr("Works"), self.work_limit_spin_box),
            (tr("Epochs"), self.epochs_spin_box),
            (tr("Seed"), self.seed_spin_box),
            ("", self.temporal_split_checkbox),
            ("", self.full_settings_checkbox),
        )
        self.notice_banner, self._active_run_name = Banner(), ""
        self.setLayout(
            create_column_layout(
                self.task_combo_box, self._description_label, 4, self._form_layout, self.notice_banner, None
            )
        )
        self.task_combo_box.currentIndexChanged.connect(self._populate_methods)
        self.method_combo_box.currentIndexChanged.connect(self.model_path_edit.clear)
        for signal in (self.method_combo_box.currentIndexChanged, self.fine_tune_checkbox.toggled):
            signal.connect(self._update_row_visibility)
        self.encoder_edit.textChanged.connect(self._update_notice)
        self._populate_methods()

    def set_active_run_name(self, run_name: str) -> None:
        """Update the notice for the active ranker's `run_name`, which is "" for the default ranker."""
        self._active_run_name = run_name
        self._update_notice()

    def _update_notice(self) -> None:
        notice = get_retraining_notice(self.get_options(), self._active_run_name)
        self.notice_banner.set_message(tr(notice) if notice else "")

    @property
    def _selected_task(self) -> ExperimentKind:
        return ExperimentKind(self.task_combo_box.currentData())

    @property
    def _selected_model(self) -> str:
        """The name of the pretrained model that the selected method uses, or ""."""
        method = registry.METHODS.get(self.method_combo_box.currentData())
        return method.sentence_model or method.prerequisite if method else ""

    def _populate_methods(self) -> None:
        self.method_combo_box.clear()
        self.method_combo_box.addItem(tr("All"), "")
        for name in registry.select_methods(self._selected_task, ()):
            self.method_combo_box.addItem(name, name)
        self._description_label.setText(_get_task_description(self._selected_task))
        self._update_row_visibility()

    def _update_row_visibility(self) -> None:
        task = self._selected_task
        is_study = task in (ExperimentKind.PENZ, ExperimentKind.READNEXT)
        trains_model = is_study or (task == ExperimentKind.RANKER and self.fine_tune_checkbox.isChecked())
        for is_visible, fields in (
            (is_study, (self.method_combo_box, self.departments_edit, self.temporal_split_checkbox)),
            (bool(self._selected_model), (self._model_path_row,)),
            (task == ExperimentKind.RANKER, (self._encoder_row, self.fine_tune_checkbox)),
            (task == ExperimentKind.EVALUATION, (self.cutoff_year_spin_box, self.baselines_checkbox)),
            (trains_model, (self.work_limit_spin_box, self.epochs_spin_box)),
            (task != ExperimentKind.EVALUATION, (self.seed_spin_box,)),
            (task == ExperimentKind.PENZ, (self.full_settings_checkbox,)),
        ):
            for form_field in fields:
                self._form_layout.setRowVisible(form_field, is_visible)
        self._update_notice()

    def _browse_for_encoder(self) -> None:
        if directory := ask_directory(self, tr("Encoder")):
            self.encoder_edit.setText(str(directory))

    def _browse_for_model_files(self) -> None:
        if self._selected_model in registry.WORD_VECTOR_MODELS:
            selected_path = next(iter(ask_open_paths(self, tr("Model files"), "*", multi_select=False)), None)
        else:
            selected_path = ask_directory(self, tr("Model files"))
        if selected_path:
            self.model_path_edit.setText(str(selected_path))

    def get_options(self) -> ExperimentOptions:
        """Return the entered options. Hidden fields keep their defaults."""
        task, seed = self._selected_task, self.seed_spin_box.value()
        if task == ExperimentKind.EVALUATION:
            return ExperimentOptions(
                task=task,
                cutoff_year=self.cutoff_year_spin_box.value(),
                compare_baselines=self.baselines_checkbox.isChecked(),
            )
        options = ExperimentOptions(
            task=task,
            seed=seed,
            max_work_count=self.work_limit_spin_box.value(),
            epoch_count=self.epochs_spin_box.value(),
        )
        if task == ExperimentKind.RANKER:
            ranker_options = (
                replace(options, fine_tune=True)
                if self.fine_tune_checkbox.isChecked()
                else ExperimentOptions(seed=seed)
            )
            return replace(ranker_options, encoder=self.encoder_edit.text().strip())
        model_path = self.model_path_edit.text().strip()
        options = replace(
            options,
            methods=tuple(filter(None, [self.method_combo_box.currentData()])),
            departments=tuple(filter(None, map(str.strip, self.departments_edit.text().split(";")))),
            split_by_time=self.temporal_split_checkbox.isChecked(),
            model_paths={self._selected_model: model_path} if self._selected_model and model_path else {},
        )
        return (
            options.apply_original_settings()
            if task == ExperimentKind.PENZ and self.full_settings_checkbox.isChecked()
            else options
        )
