"""Galleries for tests, each in a folder and again in a real PostgreSQL server."""

import copy
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from inkmatch import Gallery
from inkmatch.demo import faces, tattoos
from inkmatch.media.tables import write_table

DETAILS = ["Body Location", "class", "age", "booked", "booking"]
PEOPLE = {
    "007": ["left arm", "PLANT", "31", "2020-03-01", "BK-aaa-1"],
    "NA": ["back", "OBJECT; PLANT", "45", "2023-11-20", "BK-bbb-2"],
    "Müller-Quux": ["Left Arm", "ANIMAL", "unknown", "5 Jan 2024", "BK-ccc-3"],
    "no-details": ["", "", "", "", ""],
}


@pytest.fixture(scope="session")
def postgresql():
    """A server of our own, which listens on a private socket alone."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
    if not found[-1]:
        if os.environ.get("INKMATCH_REQUIRE_POSTGRES"):
            pytest.fail("PostgreSQL is not installed")
        pytest.skip("PostgreSQL is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="inkmatch-") as home:
        if user:
            shutil.chown(home, user)

        def control(*arguments):
            command = [found[-1], "--silent", "-D", f"{home}/data", *arguments]
            subprocess.run(command, user=user, cwd=home, check=True, stdout=subprocess.DEVNULL)

        control("init", "-o", "--auth=trust --username=inkmatch --encoding=UTF8 --no-locale -N")
        settings = f"-c listen_addresses= -k {home} -c fsync=off"
        control("start", "-l", f"{home}/log", "-o", settings)
        yield home
        control("stop", "-m", "immediate")


@pytest.fixture
def database_url(postgresql, tmp_path, monkeypatch):
    """An empty database. Emptying one is much quicker than making one."""
    import psycopg

    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    url = f"postgresql://inkmatch@/postgres?host={postgresql}"
    with psycopg.connect(url) as server:
        server.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, template):
    """A place with no gallery yet. The template comes first so that the model is loaded."""
    if request.param == "sqlite":
        return str(tmp_path / "gallery")
    return request.getfixturevalue("database_url")


@pytest.fixture(scope="session")
def boxes():
    return [tattoos.photo(seed, 0)[1] for seed in range(len(PEOPLE) + 1)]


@pytest.fixture(scope="session")
def manifest(tmp_path_factory, pictures, boxes):
    """Tattoos 0 to 3 under `PEOPLE`, and two faces. Boxes are given, so counts are certain."""
    path = tmp_path_factory.mktemp("source") / "people.csv"
    rows = [
        [str(pictures.tattoo(seed)), subject, "tattoo", *boxes[seed], *details]
        for seed, (subject, details) in enumerate(PEOPLE.items())
    ] + [
        [str(pictures.face(seed)), f"face-{seed}", "face", *faces.photo(seed, 0)[1], *[""] * 5]
        for seed in range(2)
    ]
    write_table(path, ["path", "subject", "kind", "x1", "y1", "x2", "y2", *DETAILS], rows)
    return path


@pytest.fixture(scope="session")
def template(tmp_path_factory, engine, manifest, pictures):
    with Gallery(tmp_path_factory.mktemp("template"), engine=engine) as gallery:
        assert gallery.enroll(manifest).enrolled == 6
        gallery.search(pictures.tattoo(0), top=1)
        yield gallery


@pytest.fixture
def empty(location, engine):
    with Gallery(location, engine=engine, actor="ada") as gallery:
        yield gallery


@pytest.fixture
def gallery(template, location, empty):
    template.backup(location)
    return empty


@pytest.fixture
def folder_gallery(template, tmp_path, engine):
    """For what is particular to a gallery in a folder."""
    template.backup(tmp_path / "gallery")
    with Gallery(tmp_path / "gallery", engine=engine) as gallery:
        yield gallery


@pytest.fixture
def next_engine(engine):
    """The real engine under the name of a later version."""
    later = copy.copy(engine)
    later.version = lambda kind: engine.version(kind) + "-next"
    return later


@pytest.fixture
def query(pictures, boxes):
    """A query for enrolled tattoo `seed`, which any usable weights put first."""
    from inkmatch import Hint, Query

    return lambda seed: Query.of(pictures.tattoo(seed), hint=Hint(boxes[seed]))


@pytest.fixture
def traces(tmp_path):
    """The files of a gallery that hold any of some byte strings."""

    def find(*needles):
        roots = [tmp_path / "gallery", tmp_path / "home"]
        files = [path for root in roots for path in root.rglob("*") if path.is_file()]
        # Closing a file drops this process's locks on it, SQLite's too, so `cat` reads them.
        held = {path: subprocess.check_output(["cat", path]) for path in files}
        return [path.name for path, data in held.items() if any(n in data for n in needles)]

    return find
