import pytest

from trueerror.io import read


@pytest.fixture
def load(tmp_path):
    """Read the given text or bytes as a file."""

    def load(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, **options)

    return load


@pytest.fixture
def column(load):
    """Read the given cells as column x of a file, with None for missing."""

    def column(cells, between=";", **options):
        rows = "".join(f'r{row}{between}"{cell}"\n' for row, cell in enumerate(cells))
        values = load(f"id{between}x\n{rows}", **options)["x"]
        return values.astype(object).where(values.notna(), None).tolist()

    return column
