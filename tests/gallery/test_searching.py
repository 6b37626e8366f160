from dataclasses import replace

import numpy as np
import pytest

from inkmatch import Failure, Gallery, Hint, InputError, Kind, Query, Upload, UsageError, View
from inkmatch.demo import faces
from inkmatch.media.images import read_picture
from inkmatch.media.picture import Picture


def subjects(result):
    return [candidate.subject for candidate in result]


def test_the_mate_comes_first_and_is_explained(gallery, query, pictures, boxes):
    result = gallery.search(query(1), top=1000)
    first = result[0]
    assert (first.subject, first.image, first.box) == ("NA", str(pictures.tattoo(1)), boxes[1])
    assert [candidate.rank for candidate in result] == [1, 2, 3, 4]
    assert [c.score for c in result] == sorted((c.score for c in result), reverse=True)
    assert first.stranger_rate == pytest.approx(1 - (1 - 10**-first.score) ** 4)
    assert "A stranger would score this high" in first.wording
    assert first.metadata["body_location"] == "back"
    assert np.median([np.hypot(*np.subtract(*pair)) for pair in first.points]) < 10
    assert result.stands_out
    assert "not an identification" in result.summary


def test_a_search_says_when_nobody_stands_out(template):
    result = template.search(Picture.of(np.full((200, 200, 3), 128, np.uint8)))
    assert len(result) == 4
    assert not result.stands_out
    assert "excludes nobody" in result.summary


def test_an_empty_gallery_gives_a_plain_answer(location, engine, query):
    with Gallery(location, engine=engine, create=True) as gallery:
        result = gallery.search(query(0))
    assert list(result) == []
    assert result.summary.startswith("The gallery holds no tattoos.")


def test_a_subject_appears_once_and_cannot_crowd_out_the_rest(
    folder_gallery, query, pictures, boxes
):
    data = pictures.tattoo(0).read_bytes()
    copies = [Upload(f"{n}.jpg", data + bytes(n), "007", Hint(boxes[0])) for n in (1, 2, 3)]
    folder_gallery.enroll(copies, kind="tattoo")
    result = folder_gallery.search(query(0), top=2, rerank=False)
    assert subjects(result)[0] == "007"
    assert len(set(subjects(result))) == 2
    assert subjects(folder_gallery.search(query(0), top=4, per_mark=True)) == ["007"] * 4
    assert subjects(folder_gallery.search(query(0), top=9, shortlist=2)) == ["007"]


def test_codes_alone_rank_as_a_plain_scan_does(template, engine, query, pictures, boxes):
    def bits(codes):
        return np.unpackbits(np.frombuffer(codes, np.uint8)).reshape(-1, 256)

    view = query(4).views[0]
    (probe,) = engine.matcher("tattoo", "photos").probes(read_picture(view.source), view.hint)
    expected = {}
    for image in template.images():
        if (mark := image.marks[0]).kind is Kind.TATTOO:
            codes = engine.encode(read_picture(image.path), mark.detection).codes
            expected[image.subject] = (bits(codes)[:, None] != bits(probe.codes)).sum(2).min()
    result = template.search(query(4), rerank=False)
    assert [(c.subject, c.distance) for c in result] == sorted(expected.items(), key=lambda e: e[1])


def test_images_can_be_left_out(gallery, query, pictures):
    result = gallery.search(replace(query(0), exclude=(pictures.tattoo(0),)))
    assert (result.searched, "007" in subjects(result)) == (3, False)
    only = [next(gallery.images("NA")).marks[0].id]
    assert subjects(gallery.search(query(0), within=only)) == ["NA"]


def test_several_pictures_make_one_query(template, query, pictures):
    views = (View(pictures.tattoo(2, 1)), *query(2).views)
    result = template.search(Query(views))
    assert result[0].subject == "Müller-Quux"
    assert result.marks[result[0].query_mark].view == 1
    assert result.views == tuple(str(view.source) for view in views)


def test_each_candidate_names_the_mark_that_led_to_it(template, pictures):
    pair = np.hstack([read_picture(pictures.tattoo(seed)).pixels for seed in (0, 3)])
    result = template.search(Picture.of(pair))
    left = {c.subject: result.marks[c.query_mark].detection.box.x1 < 450 for c in result}
    assert (left["007"], left["no-details"]) == (True, False)


def test_many_queries_come_back_in_order(template, query, tmp_path):
    (tmp_path / "bad.jpg").write_text("<html>")
    (tmp_path / "rows.csv").write_text("path\nbad.jpg\n")
    first, bad, last = template.search_many([query(1), tmp_path / "rows.csv", query(0)], top=1)
    assert (subjects(first), subjects(last)) == (["NA"], ["007"])
    assert bad.query == str(tmp_path / "bad.jpg")
    assert "row 2" in bad.error
    (together,) = template.search_many([query(1), tmp_path / "bad.jpg"], together=True)
    assert isinstance(together, Failure)


def test_face_sketches_are_searched_among_photos_or_sketches(gallery, pictures):
    _, box, eyes = faces.photo(1, 0)
    result = gallery.search(pictures.face_sketch(1), kind="face-sketch", eyes=eyes)
    assert sorted(subjects(result)) == ["face-0", "face-1"]
    options = {"kind": "face-sketch", "box": box}
    gallery.enroll(pictures.face_sketch(1), subject="case-9", sketch_type="composite", **options)
    assert next(gallery.images("case-9")).marks[0].sketch_type == "composite"
    linked = gallery.search(pictures.face_sketch(1), among="sketches", **options)
    assert subjects(linked) == ["case-9"]


@pytest.mark.parametrize(
    "options",
    [
        {"top": 0},
        {"kind": "face"},
        {"among": "sketches"},
        {"box": (9, 9, 3, 3)},
        {"filters": "age"},
    ],
)
def test_a_wrong_call_is_refused(template, pictures, options):
    with pytest.raises(UsageError):
        template.search(pictures.tattoo(0), **options)


def test_a_box_outside_the_query_is_its_own_failure(template, pictures):
    with pytest.raises(InputError, match="outside the image"):
        template.search(pictures.tattoo(0), box=(0, 0, 5000, 5000))


def test_a_filter_applies_before_the_shortlist(gallery, query):
    result = gallery.search(query(0), filters=["class=animal"], strict=True, shortlist=1)
    assert subjects(result) == ["Müller-Quux"]
    assert (result.searched, result.total) == (1, 4)
    assert "class=animal" in result.scope


@pytest.mark.parametrize(
    ("filters", "sure", "silent"),
    [
        (["location=LEFT ARM"], {"007", "Müller-Quux"}, {"no-details"}),
        (["age=30..40"], {"007"}, {"no-details", "Müller-Quux"}),
        (["class=plant", "booked>=2023"], {"NA"}, {"no-details"}),
    ],
)
def test_a_record_that_does_not_say_stays_in_unless_strict(template, query, filters, sure, silent):
    assert set(subjects(template.search(query(0), filters=filters))) == sure | silent
    assert set(subjects(template.search(query(0), filters=filters, strict=True))) == sure


def test_a_mistyped_field_is_pointed_out(template, query):
    assert "No record gives a usable clas" in template.search(query(0), filters="clas=x").scope


def test_filters_follow_enrolments_and_corrections(gallery, query, pictures, boxes):
    def animals():
        return set(subjects(gallery.search(query(0), filters="class=animal", strict=True)))

    assert animals() == {"Müller-Quux"}
    details = {"Class": "Animal"}
    gallery.enroll(pictures.tattoo(4), subject="new", kind="tattoo", box=boxes[4], metadata=details)
    assert animals() == {"Müller-Quux", "new"}
    gallery.correct_details({"class": None}, subject="new")
    gallery.correct_details(details, subject="007")
    assert animals() == {"Müller-Quux", "007"}


def test_the_quick_look_finds_a_mate_whose_code_is_not_the_nearest(template, query, monkeypatch):
    matcher = type(template.engine.matcher("tattoo", "photos"))
    probes = matcher.probes
    monkeypatch.setattr(
        matcher, "probes", lambda *given: [replace(p, codes=bytes(32)) for p in probes(*given)]
    )
    monkeypatch.setattr(matcher, "screened_size", lambda *_: 4)
    assert [subjects(template.search(query(n), shortlist=1)) for n in (0, 1)] == [["007"], ["NA"]]

    monkeypatch.setattr(matcher, "shortlist_size", lambda *_: 1)
    monkeypatch.setattr(matcher, "screened_size", lambda *_: 2)
    assert len(template.search(query(0), top=3)) == 3
