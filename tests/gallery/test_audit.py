import pytest
from sqlalchemy import delete, select, update

from inkmatch import UsageError
from inkmatch.gallery import counters
from inkmatch.gallery.schema import audit, texts


def test_every_use_is_recorded_with_who_and_which_case(gallery, query, tmp_path):
    bob = gallery.acting("bob", "C-1")
    first = bob.search(query(0))[0]
    bob.picture(first.mark_id)
    bob.export(tmp_path / "out", ["007"])
    bob.correct_details({"age": "32"}, subject="007")
    gallery.record("sign-in")
    entries = gallery.audit(case="C-1")
    assert [entry.action for entry in entries] == ["correct", "export", "view", "search"]
    assert {(entry.actor, entry.interface) for entry in entries} == {("bob", "http")}
    assert entries[-1].detail["marks"][0] == first.mark_id
    assert [(e.action, e.interface) for e in gallery.audit(actor="ada")] == [("sign-in", "python")]
    assert gallery.audit(subject="007")[-1].action == "enroll"
    assert gallery.audit(before=entries[0].number, limit=1) == [entries[1]]


def test_erasure_empties_entries_and_leaves_the_chain_whole(gallery):
    gallery.record("export", subjects=["007"], to="the lab")
    head, before = gallery.audit_head(), gallery.audit()
    theirs = {entry.number for entry in gallery.audit(subject="007")}
    gallery.remove("007")
    erase, *after = gallery.audit()
    assert erase.action == "erase"
    assert [entry.digest for entry in after] == [entry.digest for entry in before]
    assert {entry.number for entry in after if entry.detail is None} == theirs
    assert gallery.verify(head).ok
    with pytest.raises(UsageError):
        gallery.record("erase", entries=[1])


CONTENT = texts.c.id == select(audit.c.content_id).filter_by(number=3).scalar_subquery()


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        (update(audit).filter_by(number=3).values(actor="eve"), "entry 3 was edited"),
        (delete(audit).filter_by(number=3), "entry 3 was removed"),
        (update(texts).where(CONTENT).values(value="{}"), "content of audit entry 3 was edited"),
        (update(audit).filter_by(number=3).values(content_id=None), "by no erasure"),
        (delete(audit).where(audit.c.number > 3), "entries 4 to"),
    ],
)
def test_tampering_is_found(gallery, tampering, finding):
    with gallery.database.write() as db:
        db.execute(tampering)
    (problem,) = gallery.verify().problems
    assert finding in problem


def test_a_neatly_cut_end_is_found_against_a_head_kept_elsewhere(gallery):
    number = gallery.record("export")
    head = gallery.audit_head()
    with gallery.database.write() as db:
        db.execute(delete(audit).filter_by(number=number))
        counters.add(db, "last entry", -1)
    gallery.record("export")
    assert gallery.verify().ok
    assert "cut off or rewritten" in gallery.verify(head).problems[0]
