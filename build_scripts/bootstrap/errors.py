"""Maps the error output of uv, pip and urllib to a cause and a remedy."""

from __future__ import annotations

import re

# The first match applies: a disk or certificate error is also reported as a failed request.
_CAUSES = (
    (
        r"no space left|not enough space|quota exceeded|os error (28|112|122)\)",
        "The disk is full. Free 2 GB, or 8 GB for torch's default build on Linux, and try again. "
        "UV_CACHE_DIR selects another disk for the downloads.",
    ),
    (
        r"(?s)\A(?!.*(connect|urlopen) error).*(permission denied|read-only file system|os error (5|32)\))",
        "A file is write-protected or in use. Close Thesis Reviewers, deactivate .venv, check the "
        "permissions of the checkout and of uv's cache, and try again.",
    ),
    (
        r"invalid peer certificate|certificate.verify.failed",
        "The server's TLS certificate is not trusted. If a proxy inspects HTTPS, add its CA certificate to "
        "the system's certificate store, or set SSL_CERT_FILE and PIP_CERT to a PEM file with it.",
    ),
    (
        r"tunnel (error|connection failed)|ProxyError|proxy auth",
        "The proxy is unreachable or refused the request. Check HTTPS_PROXY and pip's `proxy` setting.",
    ),
    (
        r"\b40[13]:? (unauthorized|forbidden)",
        "The server denied access (HTTP 401 or 403). Check the credentials in pip's `index-url` setting.",
    ),
    (
        r"server error \(5\d\d|HTTP Error 5\d\d|too many 5\d\d|too many requests",
        "The server is unavailable (HTTP 429 or 5xx). Try again later.",
    ),
    (
        r"error sending request|timed out|network timeout|network (was|connectivity is) disabled"
        r"|urlopen error|connection (broken|reset|refused)",
        "The server is unreachable. Check the network connection, or set HTTPS_PROXY or pip's `index-url`.",
    ),
    (
        r"hash mismatch|do not match the hashes",
        "A downloaded file has the wrong checksum. Try again, or check the package mirror.",
    ),
    (
        r"downloads are set to|downloads are disabled",
        "Python downloads are disabled by uv's `python-downloads` setting or UV_PYTHON_DOWNLOADS.",
    ),
    (
        r"no wheels with a matching|no usable wheels|no download found",
        "There is no build for this Python version, operating system version or CPU architecture. "
        "See the supported systems in docs/install.md.",
    ),
    (
        r"no version of|not found in the (package registry|provided)|no matching distribution"
        r"|404:? not found",
        "The server does not have the required version. If it is a mirror, it is incomplete or out of date.",
    ),
    (
        r"unsupported `content-type`",
        "The server's response is not a package index. Check pip's `index-url` setting.",
    ),
    (
        r"requirements are unsatisfiable",
        "The versions in requirements.txt conflict with pyproject.toml. Regenerate requirements.txt with "
        "the command in its header.",
    ),
)


class SetupError(Exception):
    """A setup step failed. The message names the step, the cause and the remedy."""


def describe_failure(output: str) -> str:
    """Return the cause and remedy for the error in `output`, or its last line if the cause is unknown."""
    # uv also prints warnings, for example about interpreters that it skipped.
    error_output = output[max(output.find("\nerror: "), 0) :]
    for pattern, description in _CAUSES:
        if re.search(pattern, error_output, re.IGNORECASE):
            return description
    last_line = output.strip().rpartition("\n")[2].strip()
    return f"The last output was: {last_line}" if last_line else "The process failed without output."
