import re
import sys

import pytest

from build_scripts.bootstrap import project_environment
from build_scripts.bootstrap.errors import SetupError
from build_scripts.bootstrap.project_environment import ProjectEnvironment

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="torch has separate builds only on Linux")


def list_packages(environment):
    return {path.stem for path in environment.directory.rglob("*.dist-info")}


def pin_library(environment, version):
    requirements = environment.requirements_path.read_text(encoding="utf-8")
    requirements = requirements.replace("library==1.0", f"library=={version}")
    environment.requirements_path.write_text(requirements, encoding="utf-8")


def test_synchronize_installs_pinned_versions_from_pip_mirror(environment, capfd):
    environment.synchronize(set())
    assert list_packages(environment) == {"thesis_reviewers-1", "library-1.0"}
    assert not capfd.readouterr().out


def test_synchronize_needs_no_uv_or_network_on_second_start(environment, package_index, monkeypatch, capfd):
    environment.synchronize(set())
    capfd.readouterr()
    package_index.request_count = 0
    monkeypatch.setenv("PATH", "")
    ProjectEnvironment(environment.root).synchronize(set())
    assert package_index.request_count == 0
    assert not capfd.readouterr().err


def test_synchronize_upgrades_library_when_pin_changes(environment):
    environment.synchronize(set())
    pin_library(environment, "2.0")
    environment.synchronize(set())
    assert list_packages(environment) == {"thesis_reviewers-1", "library-2.0"}


@pytest.mark.parametrize("config_line", ["version = 3.11.2", "home = /uninstalled"])
def test_synchronize_replaces_environment_and_keeps_extras_when_python_differs(environment, config_line):
    environment.synchronize({"train"})
    config_path = environment.directory / "pyvenv.cfg"
    config = re.sub(rf"(?m)^{config_line.split()[0]}.*", config_line, config_path.read_text(encoding="utf-8"))
    config_path.write_text(config, encoding="utf-8")
    (environment.directory / "obsolete").touch()
    environment.synchronize(set())
    assert not (environment.directory / "obsolete").exists()
    assert list_packages(environment) == {"thesis_reviewers-1", "library-1.0", "torch-2.0"}


def test_synchronize_names_python_and_keeps_environment_when_python_download_fails(environment, monkeypatch):
    environment.synchronize(set())
    (environment.root / ".python-version").write_text("3.13", encoding="utf-8")
    monkeypatch.setenv("UV_MANAGED_PYTHON", "1")
    with pytest.raises(
        SetupError, match=r"(?s)3\.13, which is not installed.*unreachable.*install Python 3\.13"
    ):
        ProjectEnvironment(environment.root).synchronize(set())
    assert list_packages(environment) == {"thesis_reviewers-1", "library-1.0"}


@linux_only
@pytest.mark.parametrize(
    ("has_cpu_build", "has_gpu", "expected"),
    [(True, False, "torch-2.0+cpu"), (False, False, "torch-2.0"), (False, True, "torch-2.0")],
)
def test_synchronize_selects_torch_build(
    environment, package_index, monkeypatch, has_cpu_build, has_gpu, expected
):
    if has_cpu_build:
        package_index.add_package("torch", "2.0+cpu")
    monkeypatch.setattr(project_environment, "has_torch_only_gpu", lambda: has_gpu)
    environment.synchronize(set() if has_gpu else {"train"})
    assert expected in list_packages(environment)


@linux_only
def test_synchronize_keeps_cpu_build_when_mirror_has_only_default_build(environment, package_index):
    page_path = package_index.directory / "torch" / "index.html"
    page = page_path.read_bytes()
    package_index.add_package("torch", "2.0+cpu")
    environment.synchronize({"train"})
    page_path.write_bytes(page)
    pin_library(environment, "2.0")
    environment.synchronize(set())
    assert list_packages(environment) == {"thesis_reviewers-1", "library-2.0", "torch-2.0+cpu"}


def test_synchronize_continues_with_installed_versions_when_update_fails(environment, package_index, capfd):
    environment.synchronize(set())
    pin_library(environment, "2.0")
    package_index.error_status = 503
    environment.synchronize(set())
    assert "Continuing with the versions that are installed" in capfd.readouterr().err
    with pytest.raises(SetupError, match="server is unavailable"):
        environment.synchronize({"train"})


def test_synchronize_retries_after_failed_first_start(environment, package_index):
    package_index.error_status = 403
    for _ in range(2):
        with pytest.raises(SetupError, match="denied access"):
            environment.synchronize(set())
    package_index.error_status = None
    environment.synchronize(set())
    assert "library-1.0" in list_packages(environment)


@pytest.mark.parametrize(
    ("version", "expected"), [("3.0", "no build for this Python"), ("4.0", "not have the required version")]
)
def test_synchronize_names_cause_when_pinned_wheel_is_missing(environment, package_index, version, expected):
    package_index.add_package("library", "3.0", tag="cp39-cp39-any")
    pin_library(environment, version)
    with pytest.raises(SetupError, match=expected):
        environment.synchronize(set())


@pytest.mark.parametrize(
    ("scheme", "expected"), [("http", "server is unreachable"), ("https", "proxy is unreachable")]
)
def test_synchronize_names_cause_when_connection_is_refused(
    environment, refusing_url, monkeypatch, scheme, expected
):
    monkeypatch.setenv("PIP_INDEX_URL", refusing_url.replace("http", scheme))
    if scheme == "https":
        for name in ("NO_PROXY", "HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_PROXY", refusing_url)
    with pytest.raises(SetupError, match=expected):
        environment.synchronize(set())


def test_synchronize_installs_from_find_links_without_index(environment, package_index, monkeypatch):
    links = [package_index.directory / name for name in ("library", "missing")]
    monkeypatch.setenv("PIP_FIND_LINKS", " ".join(path.as_uri() for path in links))
    monkeypatch.setenv("PIP_NO_INDEX", "true")
    environment.synchronize(set())
    assert "library-1.0" in list_packages(environment)
    assert package_index.request_count == 0
