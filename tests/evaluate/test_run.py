"""Probes here are the enrolled files themselves, so the figures do not depend on the weights."""

import shutil

import pytest

from inkmatch.evaluate.run import evaluate
from inkmatch.marks import Kind
from inkmatch.media.images import read_picture


def values(results):
    return {name: figure.value for name, figure in results.figures.items()}


@pytest.fixture
def files(pictures):
    return [pictures.tattoo(seed) for seed in range(4)]


@pytest.mark.parametrize("codes_only", [False, True])
def test_failures_are_named_and_count_as_misses(protocol, engine, files, codes_only):
    a, b, c, d = files
    folder = protocol(
        gallery=["path,subject", f"{a},a", f"{b},b", "broken.jpg,c"],
        probes=["path,subject", f"{a},a", f"{b},b", f"{c},c", "absent.jpg,a", f"{d},"],
    )
    (folder / "broken.jpg").write_bytes(c.read_bytes()[:100])
    report = evaluate(folder, engine=engine, codes_only=codes_only)
    figures = values(report.results)
    assert figures["rank-1"] == figures["rank-50"] == figures["mAP"] == 0.5
    assert figures["first at 10% false alarms"] == 0.5
    assert ("reliability" in report.results.curves) != codes_only
    broken, absent = report.failures
    assert (broken.image, absent.image) == (str(folder / "broken.jpg"), str(folder / "absent.jpg"))
    assert "row 4" in broken.error
    assert "row 5" in absent.error


@pytest.mark.parametrize("codes_only", [False, True])
def test_a_tie_is_lost_but_not_within_the_probes_own_group(protocol, engine, files, codes_only):
    a, b, *_ = files
    folder = protocol(
        gallery=["path,subject,group", f"{a},a,here", f"{b},b,here", f"{a},twin,there"],
        probes=["path,subject,group", f"{a},a,here"],
    )
    report = evaluate(folder, engine=engine, codes_only=codes_only)
    assert values(report.results)["rank-1"] == 0
    assert values(report.results)["rank-5"] == values(report.own_group)["rank-1"] == 1


def test_an_excluded_image_does_not_use_up_the_shortlist(protocol, engine, files):
    a, b, *_ = files
    box = "100,150,400,500"
    folder = protocol(
        gallery=["path,subject,x1,y1,x2,y2", f"{a},other,{box}", f"{b},a,{box}"],
        probes=["path,subject,x1,y1,x2,y2,exclude", f"{a},a,{box},{a}", f"{a},a,{box},"],
    )
    figures = values(evaluate(folder, engine=engine, shortlist=1).results)
    assert figures["rank-1"] == figures["shortlist recall"] == 0.5


def test_a_kept_gallery_shows_a_protocol_only_its_own_rows(protocol, engine, files, tmp_path):
    a, b, c, _ = files
    photo = shutil.copy(a, tmp_path / "photo.jpg")
    probes = ["path,subject", f"{a},a"]
    earlier = ["path,subject,x1,y1,x2,y2", f"{a},twin", f"{photo},b", f"{a},a,0,0,99,99"]
    kept = {"engine": engine, "gallery": tmp_path / "kept"}
    evaluate(protocol("earlier", gallery=earlier, probes=probes), **kept)
    shutil.copy(b, photo)
    gallery = ["path,subject", f"{a},a", f"{photo},b", f"{c},c"]
    folder = protocol(gallery=gallery, probes=probes)
    fresh = evaluate(folder, engine=engine)
    assert values(fresh.results)["rank-1"] == 1
    assert evaluate(folder, **kept) == fresh


def test_detection_counts_unfound_and_unreadable_boxes(protocol, engine, files):
    rows = ["path,x1,y1,x2,y2,group", "absent.jpg,0,0,9,9,lost", f"{files[1]},0,0,3,3,lost"]
    best = next(
        each for each in engine.detect(read_picture(files[0]), 0) if each.kind is Kind.TATTOO
    )
    rows.append(f"{files[0]},{','.join(map(str, best.box))},found")
    report = evaluate(protocol(boxes=rows), engine=engine)
    assert report.results.counts == {"images": 3, "boxes": 3}
    assert report.results.curves["detection"].y[-1] == pytest.approx(1 / 3, abs=1e-5)
    groups = report.results.groups
    assert values(groups["found"])["recall at 0.1 FPPI"] == 1
    assert values(groups["lost"])["recall at 1 FPPI"] == 0
    assert [failure.image.endswith("absent.jpg") for failure in report.failures] == [True]
