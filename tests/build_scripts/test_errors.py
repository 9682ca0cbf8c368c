import pytest

from build_scripts.bootstrap.errors import describe_failure

REQUEST_FAILED = "error: Failed to fetch\n  cause: error sending request for url\n  cause: "


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("error: Failed to write\n  cause: No space left on device (os error 28)", "disk is full"),
        ("error: Auf dem Datenträger ist nicht genug Speicherplatz. (os error 112)", "disk is full"),
        ("error: failed to remove directory `.venv`: Zugriff verweigert (os error 5)", "in use"),
        (REQUEST_FAILED + "invalid peer certificate: UnknownIssuer", "certificate is not trusted"),
        ("<urlopen error [SSL: CERTIFICATE_VERIFY_FAILED]>", "certificate is not trusted"),
        (REQUEST_FAILED + "dns error", "server is unreachable"),
        (
            REQUEST_FAILED + "tcp connect error\n  cause: Permission denied (os error 13)",
            "server is unreachable",
        ),
        ("warning: skipped python3.9: Permission denied\n" + REQUEST_FAILED + "dns error", "unreachable"),
        ("hint: Python downloads are set to 'never'", "downloads are disabled"),
        ("Resolved 3 packages\nerror: unknown failure\n", "error: unknown failure"),
        ("error: No solution found\n  cause: Unsupported `Content-Type`", "not a package index"),
        ("", "without output"),
    ],
)
def test_describe_failure_names_cause(output, expected):
    assert expected in describe_failure(output)
