import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from build_scripts.run import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
CONTENT = (ROOT / "requirements.txt").read_text(encoding="utf-8")
PINS = [Requirement(line) for line in CONTENT.splitlines() if not line.lstrip().startswith("#")]


@pytest.mark.parametrize(
    ("system", "machine"), [("linux", "x86_64"), ("win32", "AMD64"), ("win32", "ARM64"), ("darwin", "arm64")]
)
def test_requirements_satisfy_pyproject(system, machine):
    marker_values = {"sys_platform": system, "platform_machine": machine}

    def select_applicable(requirements):
        return [item for item in requirements if not item.marker or item.marker.evaluate(marker_values)]

    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in select_applicable(PINS)}
    declared = map(Requirement, [*PROJECT["dependencies"], *EXTRAS["train"], *EXTRAS["dev"]])
    for requirement in select_applicable(declared):
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def test_requirements_contain_only_exact_versions_without_urls():
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin in PINS)
    assert not re.search(r"://|index-url|find-links", CONTENT)


def test_python_version_is_minor_version_allowed_by_pyproject():
    assert re.fullmatch(r"3\.\d+", PYTHON_VERSION)
    assert PYTHON_VERSION in SpecifierSet(PROJECT["requires-python"])
