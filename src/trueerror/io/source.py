"""From a path to unpacked bytes, and from bytes to text."""

import gzip
import io
import mmap
import re
import sys
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa

from trueerror.errors import InputError
from trueerror.io import limits
from trueerror.io.options import option

Bytes = bytes | mmap.mmap

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 1 << 24
_USUAL_PACKING = 20  # few tables shrink by more
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1e]")
_NOT_TEXT = (
    "The file is not text in UTF-8, UTF-16 or Windows-1252, an xlsx workbook or Parquet. "
    f"Save it as one of those, or name its encoding, as in {option('encoding', 'cp1251')}."
)


def load(path: str | Path) -> Bytes:
    """The content of a file or of standard input, unpacked if it is gzip."""
    data: Bytes
    try:
        if str(path) == "-":
            data = _drain(sys.stdin.buffer)  # type: ignore[arg-type]
        else:
            file = Path(path).expanduser()
            size = file.stat().st_size
            limits.check(size, limits.BYTES, "bytes")
            with file.open("rb") as stream:
                if size > _BLOCK:
                    data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
                else:
                    data = _drain(stream)
        return _unpacked(data) if data[:2] == b"\x1f\x8b" else data
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file {str(path)!r} is damaged or cut short.") from error
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def _unpacked(data: Bytes) -> bytes:
    """What swells suspiciously is measured before it is kept, so that a bomb takes no memory."""
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
        content = io.BytesIO()
        while content.write(stream.read(1 << 20)):
            if content.tell() > min(_USUAL_PACKING * len(data), limits.BYTES):
                limits.check(stream.seek(limits.BYTES + 1), limits.BYTES, "bytes once unpacked")
                stream.seek(0)
                return _drain(stream)
        return content.getvalue()


def arrow_reader(data: Bytes, start: int = 0) -> pa.BufferReader:
    """Arrow's threads let go of a buffer in their own time, and abort the process if it is
    Python's and Python is exiting. Small content, which may be refused at once, is copied."""
    buffer = pa.py_buffer(data).slice(start)
    if len(buffer) <= _BLOCK:
        owned = pa.BufferOutputStream()
        owned.write(buffer)
        buffer = owned.getvalue()
    return pa.BufferReader(buffer)


def _drain(stream: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(_BLOCK)):
        limits.check(content.tell(), limits.BYTES, "bytes once unpacked")
    return content.getvalue()


def as_utf8(data: Bytes, encoding: str | None) -> Bytes:
    if encoding is not None:
        data = _decode_as(data, encoding).encode()
    elif np.frombuffer(data, np.uint8).max(initial=0) > 127:  # ASCII is UTF-8 as it stands
        data = _decode(bytes(data)).encode()
    start = data[:4096]
    if len(_CONTROL.findall(start)) > 1 + len(start) // 20:
        raise InputError(_NOT_TEXT)
    return data


def _decode_as(data: Bytes, encoding: str) -> str:
    try:
        return str(data, encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Name one like 'cp1251'.") from None
    except UnicodeError as error:
        raise InputError(f"The file is not text in {encoding}: {error}.") from None


def _decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # Tables do not read like prose, so score next to nothing: the first encoding that fits wins.
    # A cell that says "charset=..." declares nothing.
    match = from_bytes(
        data,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=10,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(_NOT_TEXT)
    return str(match)
