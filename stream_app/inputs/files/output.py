"""Write files whole or not at all, and CSV that a spreadsheet cannot take for formulas."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from stream_app.errors import InputError
from stream_app.inputs.files.cells import to_cell
from stream_app.inputs.files.source import File, Files, compressed, each, parts


@contextmanager
def atomic(path: File) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block succeeds.

    `-` is standard output, and a device or a pipe is written directly.
    """
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif Path(path).exists() and not Path(path).is_file():
        with Path(path).open("wb") as device:
            yield device
    else:
        with _replacing(path) as stream, compressed(stream, path) as packed:
            yield packed


def refuse_overwrite(out: File | None, *inputs: Files | None) -> None:
    """Raise `InputError` if the output file is one of the inputs, under any name."""
    if out is None or out == "-" or not Path(out).is_file():
        return
    for path in parts(tuple(path for files in inputs for path in each(files))):
        if path != "-" and Path(path).exists() and Path(out).samefile(path):
            raise InputError(f"{out} is also an input, and would be lost; write to another file")


def write_csv(path: File, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table atomically. None is an empty cell, and every text reads back as it was."""
    with atomic(path) as stream:
        stream.writelines(
            f"{','.join(map(to_cell, row))}\n".encode() for row in chain([header], rows)
        )


@contextmanager
def _replacing(path: File) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))  # write through a symbolic link, not over it
    draft = target.with_name(f".spinestream-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()
