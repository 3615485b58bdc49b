"""Write over a file without harm to the old one, should anything go wrong."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole."""
    target = _checked_target(os.fspath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        exists = target.exists()
        draft.touch(0o600 if exists else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            may_rename = not exists or _take_owner_and_mode(draft, target)
            yield file
        if may_rename:
            draft.replace(target)
        else:
            shutil.copyfile(draft, target)
    except OSError as error:  # It names the draft, or nothing.
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _checked_target(path: str) -> Path:
    if os.path.basename(path) in ("", ".", ".."):  # Path would drop a last slash.
        raise IsADirectoryError(f"Cannot save to '{path}': it names a folder; add a file's name.")
    target = Path(path).resolve()  # A link keeps pointing at the model.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {target.parent}.")
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise PermissionError(f"Cannot save to {path}: it is not a file that may be overwritten.")
    return target


def _take_owner_and_mode(draft: Path, target: Path) -> bool:
    """False if we may not give a file away; then only writing into the old one keeps its owner."""
    old, new = target.stat(), draft.stat()
    if sys.platform != "win32" and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            return False
    shutil.copymode(target, draft)
    return True
