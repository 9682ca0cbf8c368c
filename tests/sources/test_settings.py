import pytest

from ml_core.common.errors import UserError
from ml_core.sources.settings import (
    EndpointSettings,
    FieldNames,
    SourceSettings,
    normalize_url,
    replace_setting,
    validate_api_key,
)


@pytest.mark.parametrize(
    "input_text",
    [
        " repo.example.edu/oai/ ",
        "https://repo.example.edu/oai?verb=Identify",
        "HTTPS://repo.example.edu/oai#a",
    ],
)
def test_normalize_url_accepts_pasted_variants(input_text):
    assert normalize_url(input_text) == "https://repo.example.edu/oai"


@pytest.mark.parametrize(
    "input_text", ["", "my university", "ftp://a.example", "https://me:pw@a.example", "http://[", "a:b"]
)
def test_normalize_url_rejects_invalid_input(input_text):
    with pytest.raises(UserError, match="not a web address"):
        normalize_url(input_text)


def test_setting_parsers_convert_and_validate_input():
    assert replace_setting(EndpointSettings(), "pause", " 1,5 ").request_interval_seconds == 1.5
    assert replace_setting(FieldNames(), "title", "a.b; c,d").title == ("a.b", "c", "d")
    assert replace_setting(SourceSettings(lookback_years=3), "years", "").lookback_years == 10
    for input_text in ("nan", "-1", "1000"):
        with pytest.raises(UserError, match="from 1 to 100"):
            replace_setting(SourceSettings(), "years", input_text)
    with pytest.raises(UserError) as error_info:
        validate_api_key("my\nsecret")
    assert "secret" not in str(error_info.value)
