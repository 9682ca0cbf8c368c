import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.sources.files import read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("content", ["Größe", "Müller", "„Maß“ – 5 €\nzwei", "Café"])
def test_read_text_decodes_common_encodings(encoding, content):
    assert read_text(content.replace("\n", "\r\n").encode(encoding)) == content


@given(st.text().filter(lambda content: not set(content) & set("\0\r\ufeff")))
def test_read_text_round_trips_any_utf8(content):
    assert read_text(content.encode()) == content


def test_read_text_rejects_unsupported_code_page(caplog):
    with pytest.raises(UserError, match="Save it as"):
        read_text("Jürgen Müller prüft Brücken".encode("cp850"))
    assert (read_text(b""), caplog.text) == ("", "")
