import pytest

from tests.support.drawing import drawing_study


@pytest.fixture(scope="module")
def drawing(tmp_path_factory, run):
    return drawing_study(tmp_path_factory.mktemp("analyze") / "drawing", run)
