import pytest

from inkmatch.errors import UsageError
from inkmatch.evaluate.protocol import group_of, read_protocol

GALLERY = ["path,subject", "a.jpg,007", "b.jpg,007", "c.jpg,7", "a.jpg,007"]


def test_mates_share_a_subject_as_typed_and_are_not_excluded(protocol):
    probes = ["Path;Subject;Exclude", "p.jpg;007;", "p.jpg;007;./a.jpg", "p.jpg;7;c.jpg", "7.jpg;;"]
    read = read_protocol(protocol(gallery=GALLERY, probes=probes))
    assert [item.path.name for item in read.gallery] == ["a.jpg", "b.jpg", "c.jpg"]
    assert [trial.mates for trial in read.trials] == [{0, 1}, {1}, set(), set()]
    assert [trial.excluded for trial in read.trials] == [set(), {0}, {2}, set()]


def test_an_images_boxes_are_gathered_and_an_empty_row_is_an_image_without_any(protocol):
    boxes = ["path,x1,y1,x2,y2", "a.jpg,0,0,5,5", "b.jpg,,,,", "a.jpg,1,1,9,9", "a.jpg,0,0,5,5"]
    scenes = read_protocol(protocol(boxes=boxes)).scenes
    assert [scene.boxes for scene in scenes] == [((0, 0, 5, 5), (1, 1, 9, 9)), ()]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({}, "holds none of them"),
        ({"gallery": GALLERY}, "holds gallery.csv"),
        ({"gallery": GALLERY, "probes": ["path", "p.jpg"]}, "probes.csv.*subject"),
        ({"gallery": GALLERY, "probes": ["path,subject"]}, "no rows"),
        ({"gallery": GALLERY, "probes": ["path,subject,exclude", "p,7,typo"]}, "row 2.*typo"),
        ({"boxes": ["path,x1,y1,x2,y2", "a.jpg,9,9,5,5"]}, "is empty.*row 2"),
        ({"boxes": ["path,x1,y1,x2,y2", "a.jpg,,,,"]}, "no box to find"),
        ({"boxes": ["path,x1,y1,x2,y2,group", "a,0,0,5,5,x", "a,0,0,6,6,y"]}, "another group"),
    ],
)
def test_a_protocol_that_makes_no_sense_is_refused(protocol, tables, cause):
    with pytest.raises(UsageError, match=cause):
        read_protocol(protocol(**tables))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="absent: not a folder"):
        read_protocol(tmp_path / "absent")


def test_a_group_is_the_same_in_any_letter_case(protocol):
    gallery, probes = ["path,subject,group", "a,a,Dark"], ["path,subject,group", "p,a,DARK"]
    [trial] = read_protocol(protocol(gallery=gallery, probes=probes)).trials
    assert group_of(trial.item) == "Dark"
