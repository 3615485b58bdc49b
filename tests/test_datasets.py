import functools
import hashlib
import http.server
import threading

import pooch
import pytest

from rtree_py import datasets

CONTENT = b'"",Show,kind,score\r1,A,drama,1.5\r2,B,comedy,NA\r'


@pytest.mark.parametrize(
    ("name", "shape", "factors"),
    [
        ("mcycle", (133, 2), []),
        ("iris", (150, 5), ["Species"]),
        ("hitters", (322, 20), ["League", "Division", "NewLeague"]),
        ("carseats", (400, 11), ["ShelveLoc", "Urban", "US"]),
        ("boston", (506, 14), []),
        ("prostate", (97, 6), []),
        ("heart", (303, 14), ["ChestPain", "Thal", "AHD"]),
        ("california", (20640, 9), []),
        ("nbc_shows", (40, 5), ["Network", "Genre"]),
        ("nbc_demographics", (40, 56), []),
    ],
)
def test_tables(load, name, shape, factors):
    table = load(name)
    assert table.shape == shape
    assert list(table.select_dtypes("category")) == list(table.select_dtypes(exclude="number"))
    assert list(table.select_dtypes("category")) == factors


def test_the_show_tables_share_an_index(load):
    assert load("nbc_shows").index.equals(load("nbc_demographics").index)


def test_the_derived_california_table(california):
    assert list(california)[-4:] == ["AveBedrms", "AveRooms", "AveOccupancy", "logMedVal"]
    assert california.iloc[0, -4:].tolist() == pytest.approx(
        [1.02381, 6.98413, 2.55556, 13.0228], 1e-5
    )


def test_an_unknown_name():
    with pytest.raises(ValueError, match="one of mcycle, iris"):
        datasets.load("irs")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file behind the table "toy", on a server of this test's own, with an empty cache."""
    file = tmp_path / "served" / "toy.csv"
    file.parent.mkdir()
    file.write_bytes(CONTENT)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=file.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        url = f"http://127.0.0.1:{server.server_port}/"
        toy = datasets._Download(url, file.name, hashlib.sha256(CONTENT).hexdigest(), "Show")
        monkeypatch.setattr(datasets, "_DOWNLOADS", {"toy": toy})
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.delenv("RTREE_PY_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()
        thread.join()


def test_a_file_is_downloaded_once(served):
    first = datasets.load("toy")
    served.unlink()
    assert datasets.load("toy").equals(first)
    assert (list(first), list(first.index)) == (["kind", "score"], ["A", "B"])


def test_a_failed_download_gives_the_address_and_the_variable(served):
    served.unlink()
    with pytest.raises(OSError, match=r"http://127\.0\.0\.1:\d+/toy\.csv.*RTREE_PY_DATA"):
        datasets.load("toy")


def test_a_changed_download_is_refused_and_not_kept(served):
    served.write_bytes(CONTENT + b"3,C,news,2\r")
    with pytest.raises(OSError, match="hash"):
        datasets.load("toy")
    served.write_bytes(CONTENT)
    assert len(datasets.load("toy")) == 2


def test_a_named_folder_is_read_instead(served, tmp_path, monkeypatch):
    monkeypatch.setenv("RTREE_PY_DATA", str(tmp_path))
    with pytest.raises(OSError, match="RTREE_PY_DATA is set"):
        datasets.load("toy")
    local = served.rename(tmp_path / "toy.csv")
    assert len(datasets.load("toy")) == 2
    local.write_bytes(b"other")
    with pytest.raises(OSError, match="hash"):
        datasets.load("toy")
    assert not (tmp_path / "cache").exists()
