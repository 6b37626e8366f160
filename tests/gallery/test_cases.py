import pytest

from inkmatch import Gallery, Hint, NotFoundError, Query, Upload, UsageError
from inkmatch.media.images import read_picture


@pytest.fixture
def ann(gallery):
    return gallery.acting("ann", "C-1").cases


def test_a_saved_search_reopens_as_it_ran(gallery, ann, query, pictures):
    saved = ann.search(query(1), top=3, filters=["age>=30"])
    assert saved.result == gallery.search(query(1), top=3, filters=["age>=30"])
    assert ann.get(saved.id) == saved
    assert ann.query_file(saved.id) == pictures.tattoo(1).read_bytes()
    assert [(s.id, s.examiner) for s in ann.searches("C-1")] == [(saved.id, "ann")]
    unfiled = gallery.cases.search(read_picture(pictures.tattoo(0)))
    assert ann.query_picture(unfiled.id).size == (512, 640)
    assert [case.case for case in ann.summaries()] == ["", "C-1"]
    ann.move(unfiled.id, "C-1")
    assert [(case.case, case.searches) for case in ann.summaries("c-")] == [("C-1", 2)]


def test_a_second_examiner_decides_blind(gallery, ann, query):
    saved = ann.search(query(0))
    ann.decide(saved.id, 1, "inconclusive")
    ann.decide(saved.id, 1, "lead", "same petals")
    bob = gallery.acting("bob").cases
    unseen = bob.get(saved.id)
    assert (unseen.leads[0].decisions, unseen.hidden_examiners) == ((), 1)
    assert "petals" not in repr(gallery.audit())
    bob.decide(saved.id, 1, "excluded")
    assert [d.examiner for d in ann.get(saved.id).leads[0].decisions] == ["ann"]
    both = bob.reveal(saved.id).leads[0].decisions
    assert [(d.examiner, d.verdict, d.note, d.blind) for d in both] == [
        ("ann", "lead", "same petals", True),
        ("bob", "excluded", "", True),
    ]
    bob.decide(saved.id, 1, "lead")
    assert not bob.get(saved.id).leads[0].decisions[1].blind
    assert "reveal" in [entry.action for entry in gallery.audit(case="C-1", actor="bob")]
    with pytest.raises(UsageError):
        ann.decide(saved.id, 1, "match")
    with pytest.raises(NotFoundError):
        ann.decide(saved.id, 99, "lead")


def test_a_kept_query_is_flagged_by_a_later_enrolment(gallery, ann, query, pictures, boxes):
    kept, closed = ann.search(query(4), watch=True), ann.search(query(4))
    plain = gallery.enroll(pictures.tattoo(0), subject="007", kind="tattoo", box=(0, 0, 40, 40))
    assert plain.flagged == ()
    report = gallery.enroll(pictures.tattoo(4), subject="late", kind="tattoo", box=boxes[4])
    assert report.flagged == (kept.id,)
    assert [search.id for search in ann.searches(flagged=True)] == [kept.id]
    *found, added = ann.get(kept.id).leads
    assert tuple(found) == kept.leads
    assert (added.rank, added.candidate.subject, bool(added.added)) == (5, "late", True)
    ann.dismiss(kept.id)
    assert ann.check_watched() == []
    ann.watch(closed.id)
    assert [search.id for search in ann.searches(flagged=True)] == [closed.id]


def test_a_kept_query_outlives_a_change_of_model(
    folder_gallery, next_engine, query, pictures, boxes
):
    kept = folder_gallery.cases.search(query(4), watch=True)
    with Gallery(folder_gallery.name, engine=next_engine) as newer:
        newer.reencode()
        assert newer.enroll(pictures.tattoo(4), kind="tattoo", box=boxes[4]).flagged == (kept.id,)


def test_erasure_leaves_only_a_rank(gallery, ann, pictures, boxes, traces):
    data = pictures.tattoo(2).read_bytes()
    hint = Hint(boxes[2])
    same = ann.search(Query.of(Upload("same.jpg", data), hint=hint), watch=True)
    other = ann.search(Upload("maybe müller-quux.jpg", data + b"\0", hint=hint))
    ann.decide(other.id, 1, "lead", "known to the lab as Quuxie")
    assert gallery.remove("Müller-Quux").cases == ("C-1",)

    first, second, *_ = ann.get(other.id).leads
    assert (first.rank, first.candidate, first.decisions[0].note) == (1, None, "")
    assert second == other.leads[1]
    assert ann.get(other.id).query == "erased"
    assert ann.query_file(other.id) == data + b"\0"
    with pytest.raises(NotFoundError, match="erased"):
        ann.query_file(same.id)
    assert not ann.get(same.id).watched
    assert traces(b"Quux", b"quux") == []
    ann.delete(other.id)
    assert traces(data[5000:5064]) == []
    assert [search.id for search in ann.searches()] == [same.id]
    assert gallery.verify().ok
