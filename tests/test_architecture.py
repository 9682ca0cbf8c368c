"""Check the import contracts in pyproject.toml, and the rules that imports alone do not show."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
LINT_IMPORTS = "from importlinter.cli import lint_imports_command; lint_imports_command()"


def iter_syntax_nodes(*directories):
    """Yield the location and each syntax node of all modules in `directories`."""
    for directory in directories:
        for path in sorted((ROOT / directory).rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                yield f"{path.relative_to(ROOT).as_posix()}:{getattr(node, 'lineno', 0)}", node


def test_import_contracts_hold():
    command = [sys.executable, "-X", "utf8", "-c", LINT_IMPORTS, "--no-cache"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr


def test_layers_contract_lists_every_package():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    rows = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    modules = [*ROOT.glob("ml_core/[!_]*.py"), *(path.parent for path in ROOT.glob("ml_core/*/__init__.py"))]
    expected = {"reviewer_gui", *(f"ml_core.{path.stem}" for path in modules)}
    assert {package for row in rows for package in row.split(" | ")} == expected


def test_interfaces_never_access_store_or_transaction():
    violations = [
        location
        for location, node in iter_syntax_nodes("reviewer_gui", "ml_core/cli")
        if isinstance(node, ast.Attribute) and node.attr in ("store", "transaction")
    ]
    assert violations == []


def test_core_never_names_gui_module_in_string():
    violations = [
        location
        for location, node in iter_syntax_nodes("ml_core")
        if isinstance(node, ast.Constant) and str(node.value).startswith("reviewer_gui.")
    ]
    assert violations == []
