"""The seal's SQLite file, whose format docs/holdout.md fixes. Every release must open format 1."""

import json
import os
import secrets
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trueerror.display.save import AnyPath
from trueerror.errors import InputError

APPLICATION = int.from_bytes(b"TEsl")
FORMAT = 1

_JOURNAL = bytes.fromhex("d9d505f920a163d7")  # how a rollback journal begins
_PIECE = 2**22
_PATIENCE = 120  # seconds to wait while another process takes its look
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE parts (
    name TEXT NOT NULL, piece INTEGER NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (name, piece)
);
CREATE TABLE ledger (
    number INTEGER PRIMARY KEY, crc INTEGER NOT NULL, entry TEXT NOT NULL, shares BLOB NOT NULL
);
"""


@dataclass(frozen=True)
class Entry:
    record: dict[str, Any]
    shares: bytes = b""


def resolved(path: AnyPath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A path is text, not a {type(path).__name__}.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{str(path)!r} already exists, and is never overwritten.")
    if not os.path.isdir(path.parent):
        raise InputError(f"There is no folder {str(path.parent)!r}.")


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A draft to write, which is named only when it is whole and if the name is still free."""
    draft = path.with_name(f".trueerror-{secrets.token_hex(8)}.tmp")
    with _explaining(path):
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            try:
                os.link(draft, path)
            except OSError:  # the name is taken, or the file system has no links
                require_new(path)
                draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)


def create(path: Path, parts: Mapping[str, Any]) -> None:
    with drafting(path) as draft:
        _spare_neighbours(path)
        with closing(sqlite3.connect(draft)) as db:
            large = sum(map(len, parts.values())) > _PIECE
            db.execute(f"PRAGMA page_size = {65536 if large else 1024}")
            db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;" + _SCHEMA)
            db.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", _pieces(parts))
            db.commit()
        # SQLite would replay into the new seal a journal that a deleted one left behind.
        require_new(path)
        Path(f"{path}-journal").unlink(missing_ok=True)


def _spare_neighbours(path: Path) -> None:
    """SQLite takes files of these names for its own, and deletes them."""
    for name in (f"{path}-journal", f"{path}-wal"):
        with suppress(FileNotFoundError), open(name, "rb") as file:
            # Until a journal is complete, its first bytes are zeros.
            if not _JOURNAL.startswith(file.read(len(_JOURNAL)).rstrip(b"\0")):
                raise InputError(f"The seal needs the name {name!r}. Rename that file or the seal.")


def _pieces(parts: Mapping[str, Any]) -> Iterator[tuple[str, int, int, memoryview]]:
    for name, data in parts.items():
        for number, start in enumerate(range(0, len(data), _PIECE)):
            piece = memoryview(data)[start : start + _PIECE]
            yield name, number, zlib.crc32(piece), piece


class Store:
    """An open file, inside one transaction."""

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self._path, self._db = path, db

    def part(self, name: str) -> bytearray:
        query = "SELECT piece, crc, data FROM parts WHERE name = ? ORDER BY piece"
        whole = bytearray()
        for expected, (number, crc, data) in enumerate(self._db.execute(query, (name,))):
            if number != expected or not isinstance(data, bytes) or zlib.crc32(data) != crc:
                raise damaged(self._path, f"its {name} fail their checksum")
            whole += data
        if not whole:
            raise damaged(self._path, f"its {name} are missing")
        return whole

    def entries(self) -> list[Entry]:
        query = "SELECT number, crc, CAST(entry AS BLOB), shares FROM ledger ORDER BY number"
        entries = []
        for expected, (number, crc, text, shares) in enumerate(self._db.execute(query), 1):
            whole = number == expected and isinstance(text, bytes) and isinstance(shares, bytes)
            if not whole or zlib.crc32(text + shares) != crc:
                raise damaged(self._path, f"entry {expected} of its ledger is changed or missing")
            entries.append(Entry(json.loads(text), shares))
        return entries

    def append(self, entry: Entry) -> None:
        text = json.dumps(entry.record)
        self._db.execute(
            "INSERT INTO ledger (crc, entry, shares) VALUES (?, ?, ?)",
            (zlib.crc32(text.encode() + entry.shares), text, entry.shares),
        )

    def verify(self) -> None:
        if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise damaged(self._path, "SQLite finds its pages inconsistent")


@contextmanager
def opened(path: Path, writing: bool = False) -> Iterator[Store]:
    """One writer at a time. What it appends is on disk when the block ends, or else not at all."""
    if not os.path.isfile(path):
        raise InputError(f"There is no seal at {str(path)!r}.")
    address = f"{path.as_uri()}?mode=rw"
    with (
        _explaining(path),
        closing(sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)) as db,
    ):
        _spare_neighbours(path)
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise _foreign(path)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise InputError(
                f"{str(path)!r} is a seal of format {version}, which is newer than this "
                f"trueerror's {FORMAT}. Upgrade trueerror."
            )
        db.execute("PRAGMA trusted_schema = OFF")
        db.execute("PRAGMA synchronous = EXTRA")
        db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        if db.execute("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')").fetchone():
            raise damaged(path, "it holds more than tables")
        yield Store(path, db)
        db.execute("COMMIT")


def damaged(path: Path, cause: str) -> InputError:
    return InputError(f"The seal {str(path)!r} is damaged: {cause}. Restore it from a copy.")


def _foreign(path: Path) -> InputError:
    return InputError(f"{str(path)!r} is not a seal.")


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:  # a garbled schema garbles the message
        code = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
        if code == "SQLITE_NOTADB":
            raise _foreign(path) from error
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_ERROR")):
            raise damaged(path, str(error)) from error
        raise InputError(f"Cannot use {str(path)!r}: {error}. Nothing was changed.") from error
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from error
