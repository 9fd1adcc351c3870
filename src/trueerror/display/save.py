"""Saving a result: the whole file or none of it, and never over a user's own file."""

import os
import secrets
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from trueerror.display import csv, json, markdown
from trueerror.display.page import Page, PageTable
from trueerror.errors import InputError, listing

AnyPath = str | os.PathLike[str]

_SUFFIXES = (".html", ".md", ".json", ".csv", ".png", ".svg", ".pdf")
_SECOND = 10**9
_LARGEST_RESULT = 2**30


def save(
    path: AnyPath,
    page: Page,
    table: PageTable,
    record: Mapping[str, object],
    sources: Iterable[AnyPath] = (),
    overwrite: bool = False,
) -> None:
    """Write the page, its charts, the table or the record, as the suffix of `path` says."""
    check_destination(path, sources, overwrite)
    data = _contents(Path(path).suffix.lower(), page, table, record)
    write_atomically(path, data)
    now = time.time_ns()
    with suppress(OSError):  # without its stamp the file is only safer
        os.utime(_resolve(path), ns=(now, now - (now - _stamp(data)) % _SECOND))


def check_destination(
    path: AnyPath, sources: Iterable[AnyPath] = (), overwrite: bool = False
) -> None:
    """Raise now what `save` would raise about `path` after the work is done."""
    with _explaining_failure(path):
        target = _resolve(path)
        inputs = filter(Path.exists, map(_resolve, sources))
        if target.exists() and any(map(target.samefile, inputs)):
            raise _refusal(path, "it is an input file. Choose another name")
        if Path(path).suffix.lower() not in _SUFFIXES:
            raise _refusal(path, f"the name must end in one of {listing(_SUFFIXES)}")
        if not target.parent.is_dir():
            raise _refusal(path, f"there is no folder {str(target.parent)!r}")
        if target.exists() and not target.is_file():
            raise _refusal(path, "it is a folder or a device, not a file")
        if target.exists() and not os.access(target, os.W_OK):
            raise _refusal(path, "the file is read-only")
        if target.exists() and not overwrite and not _is_replaceable(target):
            raise _refusal(
                path,
                "the file exists, and is not a result as trueerror left it. Choose another name, "
                "or replace it with overwrite=True (--overwrite)",
            )
        tempfile.TemporaryFile(dir=target.parent).close()


def _stamp(data: bytes) -> int:
    """A checksum, as the fraction of a second in a result's time of modification.

    A plain CSV has no room for a mark inside it, and a mark would outlive a user's edits.
    """
    return 1000 * (1 + zlib.crc32(data) % 999_999)  # whole microseconds, which NTFS keeps too


def _is_replaceable(file: Path) -> bool:
    status = file.stat()
    if status.st_size > _LARGEST_RESULT:
        return False
    return not status.st_size or status.st_mtime_ns % _SECOND == _stamp(file.read_bytes())


def write_atomically(path: AnyPath, data: bytes) -> None:
    """Replace the file in one step. It keeps its permissions, and a symlink is followed."""
    with _explaining_failure(path):
        target = _resolve(path)
        # Not `tempfile`, whose files only their owner can read.
        draft = target.parent / f".trueerror-{secrets.token_hex(8)}.tmp"
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _contents(suffix: str, page: Page, table: PageTable, record: Mapping[str, object]) -> bytes:
    match suffix:
        case ".md":
            return markdown.render(page).encode()
        case ".json":
            return json.render(record).encode()
        case ".csv":
            return csv.render(table).encode(errors="backslashreplace")
        case ".html":
            from trueerror.display import html

            return html.render(page).encode()
        case _:
            from trueerror.display import plots

            return plots.image(page.charts, suffix.removeprefix("."))


def _resolve(path: AnyPath) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def _refusal(path: AnyPath, reason: str) -> InputError:
    return InputError(f"Cannot save to {os.fspath(path)!r}: {reason}.")


@contextmanager
def _explaining_failure(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refusal(path, (error.strerror or str(error)).lower()) from error
