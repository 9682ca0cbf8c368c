"""Define the errors that are reported to the user."""

from pathlib import Path

from ml_core.common.messages import Message


class UserError(Exception):
    """A failure that the user can resolve. Its translatable `message` says what to do next."""

    def __init__(self, template: str, /, **values: object) -> None:
        super().__init__(template)
        self.message = Message(template, **values)

    @staticmethod
    def from_message(message: Message) -> UserError:
        """Return a `UserError` that carries `message`."""
        error = UserError(message.template)
        error.message = message
        return error

    def __str__(self) -> str:
        return self.message.format_text()


def format_os_error(error: OSError, default_name: str | Path, default_cause: str = "") -> Message:
    """Return the user-facing message for a failed file operation.

    `default_name` replaces a missing `error.filename`. `default_cause`, or else the name of the exception
    type, replaces a missing `error.strerror`.
    """
    return Message(
        "{name} cannot be used: {cause}.",
        name=str(error.filename or default_name),
        cause=error.strerror or default_cause or type(error).__name__,
    )
