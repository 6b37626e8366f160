import pytest


@pytest.fixture
def protocol(tmp_path):
    """Writes a protocol's tables from their lines."""

    def write(name="protocol", **tables):
        folder = tmp_path / name
        folder.mkdir(exist_ok=True)
        for table, lines in tables.items():
            (folder / f"{table}.csv").write_text("\n".join(lines) + "\n")
        return folder

    return write
