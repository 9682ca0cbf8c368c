"""Run the product behind a refusing proxy on loopback, and report its connections and files as JSON.

Usage: python monitor.py SCRATCH_DIRECTORY MODELS_DIRECTORY INDEXED_DATA_DIRECTORY
"""

import json
import os
import re
import shutil
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[2]
WORKLOADS = ("cli", "window", "control")
TIMEOUT_SECONDS = 300
# An allowlist, so that neither an opt-out nor a CI marker of the test run reaches the libraries.
INHERITED_VARIABLES = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "SYSTEMROOT")
TRACED_CALLS = "trace=/^(connect|sendto|sendmsg|sendmmsg|open|openat|creat|mkdir|mkdirat)$"


class RefusingHandler(socketserver.StreamRequestHandler):
    timeout = 5

    def handle(self):
        self.server.connections.append(self.client_address[0])
        self.server.connections[-1] = self.rfile.readline(200).decode("latin-1").strip()
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


def can_trace():
    command = ["strace", "-f", "--seccomp-bpf", "-e", TRACED_CALLS, "true"]
    return bool(shutil.which("strace")) and subprocess.run(command, capture_output=True).returncode == 0


def parse_trace(trace, allowed_directories):
    """Return the calls that name an internet address, and those that write outside `allowed_directories`."""
    network_calls, write_calls = [], []
    for line in trace.splitlines():
        if "sa_family=AF_INET" in line:
            network_calls.append(line)
        elif re.search(r"O_CREAT|O_WRONLY|O_RDWR|\b(mkdir|mkdirat|creat)\(", line) and " = -1 " not in line:
            path = Path(re.search('"(.*?)"', line)[1])
            # Parent directories are created before the product's directories.
            if not any(
                path.is_relative_to(allowed) or allowed.is_relative_to(path)
                for allowed in allowed_directories
            ):
                write_calls.append(line)
    return network_calls, write_calls


def monitor_workload(scratch_directory, models_directory, indexed_directory, name):
    directory = scratch_directory / name
    home, data_directory, trace_path = directory / "home", directory / "data", directory / "trace"
    (home / "tmp").mkdir(parents=True)
    shutil.copytree(indexed_directory, data_directory)
    command = [sys.executable, Path(__file__).with_name("workloads.py"), name, data_directory]
    if is_traced := can_trace():
        command = ["strace", "-f", "--seccomp-bpf", "-o", trace_path, "-e", TRACED_CALLS, *command]
    with socketserver.TCPServer(("127.0.0.1", 0), RefusingHandler) as proxy:
        proxy.connections = []
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        proxy_variables = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
        environment = {
            **{variable: os.environ[variable] for variable in INHERITED_VARIABLES if variable in os.environ},
            **dict.fromkeys(proxy_variables, f"http://127.0.0.1:{proxy.server_address[1]}"),
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(home / "tmp")),
            "PYTHONPATH": str(ROOT),
            "PYTHONDONTWRITEBYTECODE": "1",
            "QT_QPA_PLATFORM": "offscreen",
            "THESIS_REVIEWERS_MODELS": str(models_directory),
        }
        result = subprocess.run(
            command, env=environment, cwd=home, capture_output=True, encoding="utf-8", timeout=TIMEOUT_SECONDS
        )
        proxy.shutdown()
    allowed_directories = [data_directory, home / ".cache" / "thesis-reviewers", home / "tmp", Path("/dev")]
    trace = trace_path.read_text(encoding="utf-8") if is_traced else ""
    network_calls, write_calls = parse_trace(trace, [*allowed_directories, Path("/proc")])
    files = (path.relative_to(home) for path in home.rglob("*") if path.is_file())
    return {
        "exit_code": result.returncode,
        "stdout": result.stdout,
        "stderr": result.stderr,
        "is_traced": is_traced,
        "proxy_connections": proxy.connections,
        "foreign_files": [path.as_posix() for path in files if "thesis-reviewers" not in path.parts],
        "network_calls": network_calls,
        "write_calls": write_calls,
    }


if __name__ == "__main__":
    with ThreadPoolExecutor(len(WORKLOADS)) as executor:
        reports = executor.map(partial(monitor_workload, *map(Path, sys.argv[1:])), WORKLOADS)
        print(json.dumps(dict(zip(WORKLOADS, reports, strict=True))))
