"""Provide the mock servers for sync tests."""

import pytest

from ml_core.sources.http_client import is_host_allowed
from tests.support.mock_http_server import MockHttpServer
from tests.support.mock_services import MockUniversity


@pytest.fixture
def server():
    assert not is_host_allowed("example.invalid"), "tests/conftest.py confines the client to loopback"
    mock_server = MockHttpServer()
    yield mock_server
    mock_server.close()


@pytest.fixture
def university(server):
    return MockUniversity(server)
