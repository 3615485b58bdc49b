"""Files of JSON and arrays. `container` moves the bytes, and `section` checks what they held."""

from .container import read_file, write_file
from .section import LARGEST, Section, damaged

__all__ = ["LARGEST", "Section", "damaged", "read_file", "write_file"]
