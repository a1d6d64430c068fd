import os

import pytest

from tests.support.mturk import MTurk
from tests.support.prolific import Prolific


@pytest.fixture(autouse=True)
def no_real_service(monkeypatch):
    """Without a token no request to Prolific is made, and the pauses between tries take no time."""
    monkeypatch.delenv("PROLIFIC_TOKEN", raising=False)
    for name in (
        "prolific.client.RETRY_SECONDS",
        "prolific.review.POLL_SECONDS",
        "mturk.client.RETRY_SECONDS",
    ):
        monkeypatch.setattr(f"turnmark.pipelines.crowd.{name}", (0, 0))


@pytest.fixture
def prolific(no_real_service, monkeypatch):
    service = Prolific()
    for name, value in service.environment.items():
        monkeypatch.setenv(name, value)
    yield service
    service.close()


@pytest.fixture
def mturk():
    service = MTurk()
    yield service
    service.close()


@pytest.fixture
def on_sqlite():
    if os.environ.get("TURNMARK_TEST_POSTGRES"):
        pytest.skip("goes back to a copy of the database file")
