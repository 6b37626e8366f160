import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import Engine, event

from inkmatch import Gallery, GalleryError, UsageError
from inkmatch.gallery import schema


def test_the_migrations_build_the_schema(location, engine):
    with Gallery(location, engine=engine, create=True) as gallery, gallery.database.read() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_gallery_from_an_older_release_is_upgraded(gallery, location, engine):
    with gallery.database.write() as db:
        db.exec_driver_sql("ALTER TABLE loose DROP COLUMN held_until")
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    gallery.close()
    with Gallery(location, engine=engine) as upgraded:
        upgraded.remove("NA")
        assert upgraded.verify().ok and upgraded.counts().images == 5


def test_a_gallery_from_a_newer_release_is_refused_untouched(gallery, location, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    with gallery.database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    gallery.close()
    before = contents()
    with pytest.raises(GalleryError, match="newer release"):
        Gallery(location, create=True)
    assert contents() == before


def test_opening_a_gallery_does_not_import_alembic(template):
    code = "import inkmatch, sys; inkmatch.Gallery(sys.argv[1]).counts(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, template.name], text=True)
    assert {"alembic", "numba", "torch"}.isdisjoint(modules.split())


def test_a_password_is_never_shown(postgresql):
    with pytest.raises(GalleryError, match="does not exist") as refusal:
        Gallery(f"postgresql://inkmatch:hunter2@/absent?host={postgresql}&password=hunter2")
    assert "hunter2" not in str(refusal.value)


def test_another_program_s_database_is_left_alone(database_url):
    import psycopg

    url = database_url
    with psycopg.connect(url) as other:
        other.execute("CREATE TABLE payroll (id integer)")
    with pytest.raises(UsageError, match="other tables"):
        Gallery(url, create=True)


@pytest.mark.parametrize("location", ["", "mysql://host/db", "postgresql://host:port/db"])
def test_a_senseless_location_is_refused(location):
    with pytest.raises(UsageError):
        Gallery(location)


def test_daily_work_reads_no_table_that_grows_with_the_gallery(
    folder_gallery, engine, pictures, boxes, query
):
    statements = {}

    def note(_connection, _cursor, statement, parameters, _context, many):
        if statement.startswith(("SELECT", "UPDATE", "DELETE")) and not many:
            statements[statement] = parameters

    event.listen(Engine, "before_cursor_execute", note)
    try:
        with Gallery(folder_gallery.name, engine=engine) as gallery:
            gallery.cases.search(query(4), watch=True)
            options = {"kind": "tattoo", "box": boxes[4], "metadata": {"age": "5"}}
            gallery.enroll(pictures.tattoo(4), subject="new", **options)
            gallery.search(query(4))
            gallery.remove("new")
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    with folder_gallery.database.read() as db:
        scanned = {
            step.detail.split()[1]
            for statement, parameters in statements.items()
            # The log's last entry is read by a scan that stops at once.
            if "ORDER BY audit.number DESC" not in statement
            for step in db.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
            if step.detail.startswith("SCAN")
        }
    assert len(statements) > 50
    assert scanned <= {"alembic_version", "settings", "fields", "spaces", "loose"}
