"""Saving a result: the whole file or none of it, and never over its input."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from trueerror.display import csv, json, markdown
from trueerror.display.page import Page, Table
from trueerror.errors import InputError, listing

AnyPath = str | os.PathLike[str]

_SUFFIXES = (".html", ".md", ".json", ".csv", ".png", ".svg", ".pdf")


def save(
    path: AnyPath,
    page: Page,
    table: Table,
    record: Mapping[str, object],
    sources: Iterable[AnyPath] = (),
) -> None:
    """Write the page, its charts, the table or the record, as the suffix of `path` says."""
    check_destination(path, sources)
    write_atomically(path, _contents(Path(path).suffix.lower(), page, table, record))


def check_destination(path: AnyPath, sources: Iterable[AnyPath] = ()) -> None:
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
        tempfile.TemporaryFile(dir=target.parent).close()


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


def _contents(suffix: str, page: Page, table: Table, record: Mapping[str, object]) -> bytes:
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
