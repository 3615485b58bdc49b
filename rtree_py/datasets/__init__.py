"""The tables used in the examples. CREDITS.md, beside this file, says whose they are."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

__all__ = ["load"]

_TADDY = (
    "https://raw.githubusercontent.com/TaddyLab/BDS/"
    "1191b354a7b6e5dafd16de863eeb84267d693b9e/examples/"
)
_ISLR = (
    "https://raw.githubusercontent.com/JWarmenhoven/ISLR-python/"
    "4100e941914519eea18385daadc9b3dab99ca8e2/Notebooks/Data/"
)


@dataclass(frozen=True)
class _Download:
    folder_url: str
    file: str
    sha256: str
    index: str | None = None


_BUNDLED = ("mcycle", "iris", "hitters", "carseats", "boston")
_DOWNLOADS = {
    "prostate": _Download(
        _TADDY, "prostate.csv", "8797d72853af70f39a97774e05b25de636d068eeba58e53686c59e91a0bc2fa1"
    ),
    "heart": _Download(
        _ISLR, "Heart.csv", "8d2f18114152427beb57b7a4df4ab71fd41c010136fdaeaf6f168770f865b368"
    ),
    "california": _Download(
        _TADDY, "CAhousing.csv", "22765e46e56a449c6e095c53d3c89da5cbd0d8778d94b5667e7c3ed8578f7e8c"
    ),
    "nbc_shows": _Download(
        _TADDY,
        "nbc_showdetails.csv",
        "955433beb63165e8374a310a962b188f1b2b001775a47be5930838b67c905fa8",
        index="Show",
    ),
    "nbc_demographics": _Download(
        _TADDY,
        "nbc_demographics.csv",
        "b1a711ad1e9144957df50ce2018a67f14ae54853d453a6916cc1f98c8a28907d",
        index="Show",
    ),
}


def load(name: str) -> pd.DataFrame:
    """Load an example table, with its text columns as categories.

    Parameters
    ----------
    name : str
        Bundled: ``"mcycle"``, ``"iris"``, ``"hitters"``, ``"carseats"`` or ``"boston"``.
        Downloaded on first use and checked by hash: ``"prostate"``, ``"heart"``,
        ``"california"``, ``"nbc_shows"`` or ``"nbc_demographics"`` (the last two are indexed by
        show). If the environment variable ``RTREE_PY_DATA`` names a folder, these files are read
        from it and nothing is downloaded.

    Returns
    -------
    pandas.DataFrame
        A fresh copy of the table.

    Raises
    ------
    OSError
        If a file cannot be downloaded or found, or is not the expected one.

    Examples
    --------
    >>> from rtree_py import datasets
    >>> iris = datasets.load("iris")
    >>> iris.shape
    (150, 5)
    >>> list(iris["Species"].cat.categories)
    ['setosa', 'versicolor', 'virginica']
    """
    if name in _BUNDLED:
        path, index = Path(__file__).with_name(f"{name}.csv"), None
    elif name in _DOWNLOADS:
        path, index = _fetch(_DOWNLOADS[name]), _DOWNLOADS[name].index
    else:
        raise ValueError(
            f"name must be one of {', '.join([*_BUNDLED, *_DOWNLOADS])}; got {name!r}."
        )
    table = pd.read_csv(path, index_col=index)
    table = table.drop(columns="Unnamed: 0", errors="ignore")
    return table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))


def _fetch(download: _Download) -> Path:
    import pooch

    url = download.folder_url + download.file
    if folder := os.environ.get("RTREE_PY_DATA"):
        path = Path(folder, download.file).expanduser()
        if not path.is_file():
            raise FileNotFoundError(
                f"RTREE_PY_DATA is set, but {path} does not exist. Save {url} there, "
                "or unset the variable to download it."
            )
        if pooch.file_hash(str(path)) != download.sha256:
            raise OSError(f"{path}, in RTREE_PY_DATA, differs from {url} (its hash is wrong).")
        return path
    try:
        cache = pooch.os_cache("rtree_py")
        return Path(pooch.retrieve(url, download.sha256, fname=download.file, path=cache))
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not download {url}. Save that file in a folder and set the environment "
            f"variable RTREE_PY_DATA to the folder. The cause: {error}"
        ) from error
