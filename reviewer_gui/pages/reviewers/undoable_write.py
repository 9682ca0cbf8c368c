"""Submit a write, and confirm it with a notification that offers to undo it."""

from collections.abc import Callable

from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr


def submit_undoable_write(
    context: AppContext, task: Callable[[], object], success_text: str, undo_task: Callable[[], object]
) -> None:
    """Run `task` on the write thread, then show `success_text` with a button that runs `undo_task`."""
    undo_action = (tr("Undo"), lambda: context.jobs.submit_write(undo_task))
    context.jobs.submit_write(task, lambda _: context.show_notification(success_text, action=undo_action))
