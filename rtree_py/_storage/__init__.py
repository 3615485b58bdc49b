"""Files of JSON and arrays. `container` moves the bytes, and `section` checks what they held."""

from .container import read_file, write_file
from .entries import Added, Entries, as_array
from .section import LARGEST, Section, damaged

__all__ = [
    "LARGEST",
    "Added",
    "Entries",
    "Section",
    "as_array",
    "damaged",
    "read_file",
    "write_file",
]
