"""Tables from files: a library splits the cells, and this package decides what they mean."""

from trueerror.io.reader import read

__all__ = ["read"]
