import pytest


@pytest.fixture
def ranker(demo):
    return demo.ranker_manager.get_ranker()
