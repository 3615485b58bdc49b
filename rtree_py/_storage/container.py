"""One file: a preamble, a JSON document, its arrays' bytes, and a checksum.

docs/saving.md gives the layout. Nothing is compressed, so reading a file takes no more memory than
the file's size allows, whatever it declares.
"""

import json
import math
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._core.nodes.node import NODE
from .._core.runtime.thread_pool import Threads
from .replacing import replacing
from .section import damaged
from .version_1 import upgrade

MAGIC = b"\x89RTREE\r\n"
VERSION = 2
PREAMBLE = struct.Struct("<8sQQQ")  # The magic, the version, the file's size, the document's size.
CHECKSUM = struct.Struct("<I")
ALIGNMENT = 16
HELPED_SIZE = 1 << 20
# Bytes move, and reach the disk, in parts, since Ctrl-C waits for each.
PIECE, PIECES_PER_WAIT = 1 << 22, 64
ARRAY_KEY = "$array"
DTYPES = {name: np.dtype(name) for name in ("float64", "int64", "int32", "uint32", "uint8")}
DTYPES["node"] = NODE
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}


def write_file(
    path: str | os.PathLike[str], document: dict[str, Any], check: Callable[[Any], object] = id
) -> None:
    """Write a document of JSON values and NumPy arrays, unless ``check(document)`` raises."""
    blocks: list[Any] = []

    def describe(array: NDArray[Any]) -> dict[str, Any]:
        stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        blocks.extend([stored.reshape(-1).view(np.uint8), bytes(-stored.nbytes % ALIGNMENT)])
        return {ARRAY_KEY: [DTYPE_NAMES[array.dtype], *array.shape]}

    text = json.dumps(document, default=describe, allow_nan=False, separators=(",", ":")).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    size = PREAMBLE.size + len(text) + sum(map(len, blocks)) + CHECKSUM.size
    blocks[:0] = PREAMBLE.pack(MAGIC, VERSION, size, len(text)), text
    with replacing(path) as file:
        if size < HELPED_SIZE:
            check(document)
            _write_through(file, blocks, partial(_checksum, blocks))
            return
        with Threads(1) as helper:  # These two take nearly as long as the disk does.
            checksum, verdict = helper.submit(_checksum, blocks), helper.submit(check, document)
            _write_through(file, blocks, checksum.result)
            verdict.result()


def _write_through(file: BinaryIO, blocks: list[Any], checksum: Callable[[], bytes]) -> None:
    for count, piece in enumerate(_pieces(blocks), 1):
        file.write(piece)
        if count % PIECES_PER_WAIT == 0:
            os.fsync(file.fileno())
    file.write(checksum())
    file.flush()
    os.fsync(file.fileno())


def _pieces(blocks: list[Any]) -> Iterator[memoryview]:
    for block in blocks:
        for first in range(0, len(block), PIECE):
            yield memoryview(block)[first : first + PIECE]


def _checksum(blocks: list[Any]) -> bytes:
    checksum = 0
    for piece in _pieces(blocks):
        checksum = zlib.crc32(piece, checksum)
    return CHECKSUM.pack(checksum)


def read_file(path: str | os.PathLike[str]) -> Any:
    """The document that `write_file` was given, in today's version, with views of one buffer."""
    with open(os.fspath(path), "rb") as file:  # Path would drop a last slash.
        preamble = file.read(PREAMBLE.size)
        if len(preamble) < PREAMBLE.size or not preamble.startswith(MAGIC):
            raise ValueError("It is not a model saved by rtree_py, or it is cut short.")
        _, version, size, text_size = PREAMBLE.unpack(preamble)
        if version > VERSION:
            raise ValueError(
                f"It has format version {version}, and this rtree_py reads up to {VERSION}; "
                "upgrade it to load the newer file."
            )
        if size != (true_size := os.fstat(file.fileno()).st_size):
            raise damaged(f"the file has {true_size:,} bytes, and should have {size:,}")
        body_size = size - PREAMBLE.size - CHECKSUM.size
        if version < 1 or text_size > body_size or text_size % ALIGNMENT:
            raise damaged("its preamble is not valid")
        body = np.empty(body_size, np.uint8)
        for piece in _pieces([body]):
            file.readinto(piece)
        if file.read(CHECKSUM.size) != _checksum([preamble, body]):
            raise damaged("its checksum does not match")
    document = _parse(body[:text_size].tobytes(), body[text_size:])
    return upgrade(document) if version == 1 else document


def _parse(text: bytes, unread: NDArray[np.uint8]) -> Any:
    def take_array(entry: dict[str, Any]) -> Any:
        nonlocal unread
        if ARRAY_KEY not in entry:
            return entry
        match entry[ARRAY_KEY]:
            case [str(name), *shape] if (
                name in DTYPES
                and len(shape) <= 3
                and all(type(length) is int and 0 <= length < 2**40 for length in shape)
            ):
                dtype = DTYPES[name]
                size = math.prod(shape) * dtype.itemsize
                if size > len(unread):
                    raise ValueError(f"an array of {size:,} bytes does not fit in the file")
                stored = unread[:size].view(dtype.newbyteorder("<"))
                unread = unread[size + -size % ALIGNMENT :]
                return stored.astype(dtype, copy=False).reshape(shape)
        raise ValueError("an array's type or shape is not valid")

    try:
        document = json.loads(text.decode("ascii"), object_hook=take_array)
    except (ValueError, RecursionError) as error:
        raise damaged(str(error)) from None
    if len(unread):
        raise damaged("it has bytes that belong to no array")
    return document
