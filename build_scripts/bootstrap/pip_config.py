"""Reads the user's pip configuration and translates it for uv, which ignores it."""

from __future__ import annotations

import configparser
import os
import sys
from pathlib import Path
from typing import Mapping
from urllib.parse import urlsplit

from build_scripts.bootstrap.errors import SetupError


def list_config_files() -> list[Path]:
    """Return the paths of pip's configuration files in ascending order of precedence."""
    explicit_file = os.environ.get("PIP_CONFIG_FILE")
    if explicit_file == os.devnull:
        return []
    home = Path.home()
    if os.name == "nt":
        file_name = "pip.ini"
        system_directories = [Path(os.environ.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user_directories = [home / "pip", Path(os.environ.get("APPDATA", home), "pip")]
    else:
        file_name = "pip.conf"
        xdg_directories = os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)
        system_directories = [*(Path(directory, "pip") for directory in xdg_directories), Path("/etc")]
        user_directories = [home / ".pip", Path(os.environ.get("XDG_CONFIG_HOME", home / ".config"), "pip")]
    if sys.platform == "darwin":
        system_directories.append(Path("/Library/Application Support/pip"))
        user_directories.append(home / "Library/Application Support/pip")
    if explicit_file and Path(explicit_file).exists():
        user_directories = []
    paths = [
        directory / file_name for directory in (*system_directories, *user_directories, Path(sys.prefix))
    ]
    return [*paths, Path(explicit_file)] if explicit_file else paths


def read_pip_config() -> dict[str, str]:
    """Return the options that `pip install` would use, from its files and the `PIP_*` variables."""
    parser = configparser.RawConfigParser()
    try:
        parser.read(list_config_files())
    except (configparser.Error, UnicodeError) as error:
        raise SetupError(f"pip's configuration file is invalid: {error}") from error
    options = [item for name in ("global", "install") if name in parser for item in parser.items(name)]
    options += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in options if value}


def _list_locations(value: str) -> list[str]:
    """Split `value` into URLs and paths. Missing local paths are dropped: pip ignores them, uv fails."""
    # urllib.request imports ssl, which would slow down every start.
    from urllib.request import url2pathname

    locations = []
    for location in map(os.path.expanduser, value.split()):
        url = urlsplit(location)
        path = url2pathname(url.path) if url.scheme == "file" else location
        if url.scheme in ("http", "https") or Path(path).exists():
            locations.append(location)
    return locations


def _select_unset_variables(variables: Mapping[str, str | None]) -> dict[str, str]:
    existing_names = {name.upper() for name, value in os.environ.items() if value}
    return {name: value for name, value in variables.items() if value and name not in existing_names}


def build_proxy_environment(pip_config: Mapping[str, str]) -> dict[str, str]:
    """Return the proxy variables for pip's `proxy` option, except those that are already set."""
    return _select_unset_variables(dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip_config.get("proxy")))


def build_uv_environment(pip_config: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables equivalent to `pip_config`, except those that are already set."""
    extra_indexes = _list_locations(pip_config.get("extra-index-url", ""))
    variables = {
        "UV_SYSTEM_CERTS": "1",
        "UV_INDEX_URL": pip_config.get("index-url"),
        "UV_EXTRA_INDEX_URL": " ".join(extra_indexes),
        # Like pip, search every index. By default uv stops at the first that has any version of a package.
        "UV_INDEX_STRATEGY": "unsafe-best-match" if extra_indexes else None,
        "UV_FIND_LINKS": ",".join(_list_locations(pip_config.get("find-links", ""))),
        "UV_INSECURE_HOST": " ".join(pip_config.get("trusted-host", "").split()),
    }
    return {**_select_unset_variables(variables), **build_proxy_environment(pip_config)}


def build_uv_install_options(pip_config: Mapping[str, str]) -> list[str]:
    """Return the options of `uv pip install` for the parts of `pip_config` that have no variable."""
    options = ["--cert", str(Path(pip_config["cert"]).expanduser())] if "cert" in pip_config else []
    if configparser.RawConfigParser.BOOLEAN_STATES.get(pip_config.get("no-index", "").lower()):
        options.append("--no-index")
    return options
