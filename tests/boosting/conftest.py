import numpy as np
import pytest


@pytest.fixture(autouse=True, params=[0, np.inf], ids=["histograms", "sorted bins"])
def _each_feed(request, monkeypatch):
    """Tables as small as the tests' would otherwise never be fed by histograms."""
    monkeypatch.setattr("rtree_py._core.boosting.BIN_COST", request.param)
