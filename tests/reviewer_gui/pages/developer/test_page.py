import pytest

from ml_core.experiments import optional_dependencies, runs
from ml_core.services.workspace import Workspace
from reviewer_gui.navigator import PageId
from tests.support import synthetic_pool


@pytest.fixture
def large_pool_window(open_window, tmp_path):
    workspace = Workspace(tmp_path / "large")
    workspace.store.add_records(synthetic_pool.generate_works(260), "synthetic")
    workspace.refresh_index()
    return open_window(workspace)


def test_developer_page_runs_activates_restores_and_deletes_ranker(
    large_pool_window, wait_until_idle, qtbot, handle_next_dialog, stub_file_dialog, tmp_path
):
    page = large_pool_window.navigate_to_page(PageId.DEVELOPER)
    page.training_view.start_button.click()
    assert page.training_view.cancel_button.isVisible() and not page.training_view.start_button.isEnabled()
    wait_until_idle(large_pool_window)
    history_view, run = page.run_history_view, page.run_history_view.table.get_current_row()
    assert page.tab_widget.currentWidget() is history_view and run.name == "ranker-1"
    assert list(page.training_view.plot_view.report.curves["ranker"]) == list(run.report.curves["ranker"])

    history_view.view_combo_box.setCurrentIndex(history_view.view_combo_box.findData("plot ranker"))
    history_view.view_combo_box.activated.emit(0)
    qtbot.waitUntil(lambda: not history_view.plot_view.image.isNull(), timeout=60_000)
    stub_file_dialog(tmp_path / "loss.svg")
    history_view.save_plot_button.click()
    wait_until_idle(large_pool_window)
    assert b"<svg" in (tmp_path / "loss.svg").read_bytes()

    if not run.report.is_improvement:
        handle_next_dialog()
        history_view.activate_button.click()
        wait_until_idle(large_pool_window)
    assert "ranker-1" in page.subtitle_label.text() and not history_view.delete_button.isEnabled()
    assert "ranker-1, is already retrained" in page.training_view.options_form.notice_banner.text()
    page.rollback_button.click()
    wait_until_idle(large_pool_window)
    assert (
        not runs.get_active_run_name(large_pool_window.context.workspace)
        and not page.rollback_button.isVisible()
    )
    handle_next_dialog()
    history_view.delete_button.click()
    wait_until_idle(large_pool_window)
    assert history_view.table.rows == [] and not run.directory.exists()


def test_training_view_shows_notice_for_cancelled_run_and_small_pool(window, wait_until_idle):
    training_view = window.navigate_to_page(PageId.DEVELOPER).training_view
    training_view.start_button.click()
    training_view.cancel_button.click()
    wait_until_idle(window)
    assert "cancelled" in training_view.notice_banner.text() and training_view.start_button.isEnabled()
    training_view.start_button.click()
    wait_until_idle(window)
    assert (
        "too small" in training_view.notice_banner.text() and runs.list_runs(window.context.workspace) == []
    )


def test_options_form_shows_notice_only_for_plain_retraining(window):
    form = window.navigate_to_page(PageId.DEVELOPER).training_view.options_form
    assert form.notice_banner.isVisible() and "already adapted" in form.notice_banner.text()
    form.fine_tune_checkbox.setChecked(True)
    assert not form.notice_banner.isVisible()
    form.fine_tune_checkbox.setChecked(False)
    form.task_combo_box.setCurrentIndex(form.task_combo_box.findData("evaluation"))
    assert not form.notice_banner.isVisible()


def test_training_view_separates_available_runs_when_torch_is_missing(window, monkeypatch):
    monkeypatch.setattr(optional_dependencies, "find_spec", lambda name: None)
    text = window.navigate_to_page(PageId.DEVELOPER).training_view.notice_banner.text()
    available_runs, other_runs, _ = text.split(". ", 2)
    assert "Retraining" in available_runs and "PyTorch" not in available_runs
    assert "Fine-tuning" in other_runs and "need PyTorch" in other_runs


def test_get_options_returns_only_fields_of_selected_task(window):
    form = window.navigate_to_page(PageId.DEVELOPER).training_view.options_form
    form.task_combo_box.setCurrentIndex(form.task_combo_box.findData("penz"))
    form.method_combo_box.setCurrentText("base-xlnet")
    form.model_path_edit.setText("D:/xlnet")
    form.departments_edit.setText("Physics; History;")
    form.full_settings_checkbox.setChecked(True)
    options = form.get_options()
    assert (options.methods, options.model_paths) == (("base-xlnet",), {"xlnet": "D:/xlnet"})
    assert (options.departments, options.max_sentence_count, options.early_stopping_epochs) == (
        ("Physics", "History"),
        0,
        0,
    )
    form.task_combo_box.setCurrentIndex(form.task_combo_box.findData("ranker"))
    assert form.get_options() == type(options)() and not form.departments_edit.isVisible()


def test_comparison_view_shares_and_saves_judgment_without_abstract(window, wait_until_idle):
    page = window.navigate_to_page(PageId.DEVELOPER)
    comparison, abstract = page.comparison_view, "Zeppelin networks for the segmentation of medical images."
    page.tab_widget.setCurrentWidget(comparison)

    def compare_methods(text):
        comparison.abstract_edit.setPlainText(text)
        comparison.compare_button.click()
        wait_until_idle(window)
        return [view.precision_label.text() for view in comparison.method_views]

    wait_until_idle(window)
    assert compare_methods(abstract) == ["P@5 0.00 · P@10 0.00 · P@20 0.00"] * 3
    comparison.method_views[0].card_list.cards[0].relevant_checkbox.click()
    judged_precisions = [view.precision_label.text() for view in comparison.method_views]
    assert judged_precisions == ["P@5 0.20 · P@10 0.10 · P@20 0.05"] * 3
    assert compare_methods("Cracks in steel bridges") != judged_precisions == compare_methods(abstract)
    assert not any(
        b"Zeppelin" in path.read_bytes() for path in window.context.workspace.data_directory.glob("pool.*")
    )
