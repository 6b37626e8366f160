"""The index and the filters' columns are caches, which must follow every change."""

import numpy as np

from inkmatch import Among, Gallery, QueryKind
from inkmatch.gallery import index, spaces
from inkmatch.gallery.probing import probe
from inkmatch.gallery.store import Store


def plain_scan(gallery, probe, admits):
    """(distance, mark) from the database alone, in the order of a search."""
    marks = [mark for image in gallery.images() for mark in image.marks]
    with gallery.database.read() as db:
        (space,) = spaces.every(db)
        encoded = spaces.read(db, space.id, [m.id for m in marks if admits(m.metadata.get("age"))])
    ours = np.frombuffer(probe.codes, np.uint64).reshape(-1, 1, 4)
    theirs = {id: np.frombuffer(e.codes, np.uint64).reshape(-1, 4) for id, e in encoded.items()}
    return sorted((np.bitwise_count(ours ^ t).sum(2).min(), id) for id, t in theirs.items())


def test_searches_equal_a_plain_scan_through_every_kind_of_change(
    location, engine, simulate, query, monkeypatch
):
    matcher = engine.matcher(QueryKind.TATTOO, Among.PHOTOS)
    probed = probe(engine, matcher, QueryKind.TATTOO, query(0))
    monkeypatch.setattr("inkmatch.gallery.probing.probe", lambda *_: probed)
    monkeypatch.setattr("inkmatch.gallery.selection._PORTION_SLOTS", 50)
    monkeypatch.setattr("inkmatch.gallery.selection._GAP", 2)
    rules = [
        ({}, lambda age: True),
        ({"filters": "age<40"}, lambda age: age is None or int(age) < 40),
        ({"filters": "age<40", "strict": True}, lambda age: age is not None and int(age) < 40),
    ]
    rng = np.random.default_rng(0)
    with (
        Gallery(location, create=True, engine=engine) as gallery,
        Gallery(location, engine=engine) as other,
    ):
        for seed in range(4):
            simulate(other, 60, seed)
            chosen = rng.choice([image.subject for image in other.images()], 7, replace=False)
            for subject, age in zip(chosen[2:], ["20", "70", None, "21", "71"], strict=True):
                other.correct_details({"age": age}, subject=subject)
            for subject in chosen[:2]:
                other.remove(subject)
            for options, admits in rules:
                expected = plain_scan(other, probed.probes[0], admits)
                found = gallery.search(query(0), rerank=False, top=25, **options)
                assert [(each.distance, each.mark_id) for each in found] == expected[:25]
                assert found.searched == len(expected)


def test_an_index_that_is_being_written_anew_is_never_searched(tmp_path, engine, simulate):
    with Gallery(tmp_path, create=True, engine=engine) as gallery:
        simulate(gallery, 10, seed=0)
        reader = Store(gallery.database).index
        reader.settle()
        with gallery.database.read() as db:
            (space,) = spaces.every(db)
        progress = reader._progress

        def then_a_rebuild_begins(space_id):
            reader._progress, done = progress, progress(space_id)
            for path, size in zip(reader._paths(space_id), index._sizes(space.slots), strict=True):
                path.unlink()
                path.write_bytes(bytes(size))
            return done

        reader._progress = then_a_rebuild_begins
        assert reader.codes(space).owners.all()


def test_two_machines_see_each_other_s_work_at_once(
    template, database_url, engine, query, pictures, boxes, tmp_path, monkeypatch
):
    template.backup(database_url)
    machines = []
    for name in ("first", "second"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / name))
        machines.append(Gallery(database_url, engine=engine))

    def finds(gallery):
        return "new" in [each.subject for each in gallery.search(query(4), rerank=False)]

    with machines[0] as first, machines[1] as second:
        assert not finds(second)
        first.enroll(pictures.tattoo(4), subject="new", kind="tattoo", box=boxes[4])
        assert finds(second)
        second.remove("new")
        assert not finds(first)
    indexes = [sorted((tmp_path / name).rglob("*.codes")) for name in ("first", "second")]
    assert [p.read_bytes() for p in indexes[0]] == [p.read_bytes() for p in indexes[1]] != []
