"""Fuzz the model loader: ``python tests/fuzz/loader.py SECONDS [FIRST_SEED]``.

Each case alters a saved model's arrays, JSON or bytes, and gives it a right checksum again. It must
get a ValueError, or load as a model that answers or refuses every question. A crash or a hang
leaves its seed in the file that is named at the start.
"""

import sys
import traceback
import warnings
import zlib
from pathlib import Path

import matplotlib
import numpy as np

import rtree_py as rt
from rtree_py._storage import read_file, write_file
from rtree_py._storage.container import VERSION

sys.path.insert(0, str(Path(__file__).parent))
sys.path.insert(0, str(Path(__file__).parents[1] / "saving"))
import campaign
from saved_models import MODELS, mixed_table, questions

WHOLE = [0, 1, -1, 2, -2, 3, 31, 32, 33, 255, 2**16, 2**31 - 1, -(2**31), 2**32 - 1, 2**62]
FLOATS = [*WHOLE, 0.5, -0.0, 5e-324, 1e-300, 1e18, 1e150, 1e308, -1e308, np.inf, -np.inf, np.nan]
VALUES = [*WHOLE, 10**30, 0.5, 1e308, None, True, False, "", "x", "factor", "$\\", "\0", [], {}]
VERSION_BYTE = 8
PLOTTED_SHARE = 0.2  # The plots take as long as all the other questions.


def places(holder):
    """Every (container, key) in a document."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from places(value)


def alter_array(array, dice):
    if dice.random() < 0.1 or array.size == 0:
        flat = array.flatten()
        others = [flat[1:], flat[:0], flat[::-1], flat[None], np.tile(flat, 2), flat.view(np.uint8)]
        return dice.choice(others)
    values = (array[dice.choice(array.dtype.names)] if array.dtype.names else array).reshape(-1)
    at = dice.randrange(len(values)) if dice.random() < 0.7 else 0
    extreme = dice.choice(FLOATS if values.dtype.kind == "f" else WHOLE)
    near = values[at].item() + dice.choice([-2, -1, 1, 2])
    flipped = np.array(values[at : at + 1])
    flipped.view(np.uint8)[dice.randrange(values.itemsize)] ^= 1 << dice.randrange(8)
    new = np.array(dice.choice([extreme, extreme, near, flipped[0], values[at // 2]]))
    values[at if dice.random() < 0.85 else slice(None)] = new.astype(values.dtype)
    return array


def alter_document(document, dice):
    everywhere = list(places(document))
    arrays = [place for place in everywhere if isinstance(place[0][place[1]], np.ndarray)]
    if arrays and dice.random() < 0.55:
        holder, key = dice.choice(arrays + [place for place in arrays if place[1] == "nodes"] * 3)
        holder[key] = alter_array(holder[key], dice)
        return
    if dice.random() < 0.4:
        everywhere = list(places({**document, "schema": None}))
    (holder, key), (donor, other) = dice.choice(everywhere), dice.choice(everywhere)
    alike = [each[at] for each, at in everywhere if type(each[at]) is type(holder[key])]
    if dice.random() < 0.15:
        del holder[key]
    else:
        holder[key] = copied(dice.choice([dice.choice(VALUES), dice.choice(alike), donor[other]]))


def copied(value):
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    return [copied(each) for each in value] if isinstance(value, list) else value


def copy_with_byte(original, path, at, value):
    content = bytearray(original.read_bytes()[:-4])
    content[at] = value
    path.write_bytes(content + zlib.crc32(content).to_bytes(4, "little"))


def write_case(original, path, dice):
    if dice.random() < 0.1:
        at = dice.randrange(dice.choice([40, original.stat().st_size - 4]))
        copy_with_byte(original, path, at, dice.randrange(256))
        return
    version = original.read_bytes()[VERSION_BYTE]
    copy_with_byte(original, path, VERSION_BYTE, VERSION)  # So that it is read as it was written.
    document = read_file(path)
    for _ in range(dice.choice([1, 1, 1, 2, 4])):
        alter_document(document, dice)
    write_file(path, document)
    copy_with_byte(path, path, VERSION_BYTE, version)


def try_case(path, data, dice):
    try:
        model = rt.load(path)
    except ValueError:
        return "refused"
    plotted = dice.random() < PLOTTED_SHARE
    calls = questions(model, data) | {"save": lambda: model.save(path)}
    for name, call in calls.items():
        try:
            if plotted or not name.startswith("plot"):
                call()
        except ValueError:
            continue
        except TypeError as error:  # An altered formula may want other types of column.
            if "_frame" not in Path(traceback.extract_tb(error.__traceback__)[-1].filename).parts:
                raise
    return "loaded"


def prepare(folder):
    released = (Path(__file__).parents[1] / "saving").glob("version_*/*-mixed.rtree")
    data, originals = (
        mixed_table(),
        {f"{path.parent.name}/{path.name}": path for path in sorted(released)},
    )
    for number, (name, fit) in enumerate(MODELS.items()):
        originals[name] = folder / str(number)
        fit(data).save(originals[name])

    def draw_case(dice):
        name = dice.choice(list(originals))
        write_case(originals[name], folder / "case", dice)
        return name, lambda: try_case(folder / "case", data[:40], dice)

    return draw_case


if __name__ == "__main__":
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    campaign.run(prepare)
