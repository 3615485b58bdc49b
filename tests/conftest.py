import functools

import numpy as np
import pytest

from rtree_py import datasets


@pytest.fixture(scope="session")
def load():
    """A function from a data set's name to a fresh table; it skips if the file cannot be had."""

    @functools.cache
    def attempt(name):
        try:
            return datasets.load(name)
        except OSError as error:
            return error

    def load_or_skip(name):
        table = attempt(name)
        if isinstance(table, OSError):
            pytest.skip(f"needs the {name} data: {table}")
        return table.copy()

    return load_or_skip


@pytest.fixture
def california(load):
    """The housing table with per-household averages and the log of the median value."""
    raw = load("california")
    return raw.drop(columns=["totalRooms", "totalBedrooms", "medianHouseValue"]).assign(
        AveBedrms=raw["totalBedrooms"] / raw["households"],
        AveRooms=raw["totalRooms"] / raw["households"],
        AveOccupancy=raw["population"] / raw["households"],
        logMedVal=np.log(raw["medianHouseValue"]),
    )


@pytest.fixture(params=[0, np.inf], ids=["histograms", "sorted bins"])
def each_splitter(request, monkeypatch):
    """Boost through both splitters; tables as small as the tests' would never get histograms."""
    monkeypatch.setattr("rtree_py._core.boost.boosting.BIN_COST", request.param)
