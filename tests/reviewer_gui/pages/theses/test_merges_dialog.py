from dataclasses import replace

from ml_core.domain.records import Submission
from ml_core.services.submission_import import SubmissionOrigin, import_submissions
from reviewer_gui.pages.theses.merges_dialog import SubmissionMergesDialog

ROW = Submission(id="1", title="Cracks in old concrete bridges", authors=("Eva Lind",))


def test_split_button_turns_merge_into_possible_duplicate(demo, open_window, wait_until_idle):
    pdf = replace(ROW, id="final", title="Cracks in old concrete bridges: a survey")
    import_submissions(
        demo, [(SubmissionOrigin.REGISTRATION_LIST, [ROW]), (SubmissionOrigin.PDF, [pdf])], "June"
    )
    window = open_window(demo)
    dialog = SubmissionMergesDialog(window.context, window, "June")
    dialog.open()
    wait_until_idle(window)
    assert "was merged into" in dialog.entry_list.item(0).text()
    dialog.split_button.click()
    wait_until_idle(window)
    assert dialog.entry_list.count() == 1 and "Both are kept" in dialog.entry_list.item(0).text()
    assert not dialog.split_button.isEnabled()
