import errno

import pytest

from ml_core.common.errors import format_os_error


@pytest.mark.parametrize(
    ("error", "default_cause", "expected"),
    [
        (
            OSError(errno.EACCES, "Permission denied", "a.csv"),
            "x",
            "a.csv cannot be used: Permission denied.",
        ),
        (OSError(errno.ENOSPC, "No space left"), "", "data cannot be used: No space left."),
        (TimeoutError("details"), "details", "data cannot be used: details."),
        (TimeoutError("details"), "", "data cannot be used: TimeoutError."),
    ],
)
def test_format_os_error_uses_defaults_for_missing_attributes(error, default_cause, expected):
    assert str(format_os_error(error, "data", default_cause)) == expected
