import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def one_thread():
    """These matrices are small: more threads only wait for each other, above all when tests run in parallel."""
    with threadpool_limits(1):
        yield
