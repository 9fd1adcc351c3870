"""From a path to unpacked bytes, and from bytes to text."""

import gzip
import io
import re
import sys
import zlib
from pathlib import Path

from trueerror.data.files import limits
from trueerror.errors import InputError

_BLOCK = 1 << 24
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1e]")


def load(path: str | Path) -> bytes:
    """The content of a file or of standard input, unpacked if it is gzip."""
    try:
        if str(path) == "-":
            data = _drain(sys.stdin.buffer)  # type: ignore[arg-type]
        else:
            file = Path(path).expanduser()
            size = file.stat().st_size
            limits.check(size, limits.BYTES, "bytes")
            with file.open("rb") as stream:
                data = stream.read() if size else _drain(stream)  # a pipe has no size
        return _drain(gzip.GzipFile(fileobj=io.BytesIO(data))) if data[:2] == b"\x1f\x8b" else data
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file {str(path)!r} is damaged or cut short.") from error
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def _drain(stream: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(_BLOCK)):
        limits.check(content.tell(), limits.BYTES, "bytes once unpacked")
    return content.getvalue()


def as_utf8(data: bytes) -> bytes:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    text = str(match)
    start = text[:4096]
    if match is None or len(_CONTROL.findall(start)) > 1 + len(start) // 20:
        raise InputError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, an xlsx workbook or Parquet. "
            "Save it as one of those."
        )
    return text.encode()
