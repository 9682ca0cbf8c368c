import pytest

from build_scripts.bootstrap import pip_config
from build_scripts.bootstrap.errors import SetupError


@pytest.fixture
def config_path(package_index, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return tmp_path / "pip.conf"


def test_read_pip_config_prefers_variables_then_install_section(config_path, package_index):
    config_path.write_text(
        "[install]\ncert = install.pem\n"
        "[global]\ncert = global.pem\nindex-url = https://file.invalid\nproxy = http://a%40b@proxy.invalid\n",
        encoding="utf-8",
    )
    expected = {"cert": "install.pem", "index-url": package_index.url, "proxy": "http://a%40b@proxy.invalid"}
    assert pip_config.read_pip_config().items() >= expected.items()


def test_read_pip_config_names_file_when_syntax_is_invalid(config_path):
    config_path.write_text("index-url = https://file.invalid", encoding="utf-8")
    with pytest.raises(SetupError, match=r"pip\.conf"):
        pip_config.read_pip_config()


def test_build_uv_environment_omits_variables_that_are_set(package_index, monkeypatch):
    monkeypatch.setenv("UV_INDEX_URL", package_index.url)
    config = {"index-url": "https://mirror.invalid", "proxy": "http://proxy.invalid", "trusted-host": "a\nb"}
    assert pip_config.build_uv_environment(config) == {"UV_SYSTEM_CERTS": "1", "UV_INSECURE_HOST": "a b"}
