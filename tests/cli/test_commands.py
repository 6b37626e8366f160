"""The commands, run in this process as the entry point runs them."""

import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest
from PIL import Image

from inkmatch import Gallery
from inkmatch.cli.app import main
from inkmatch.demo import tattoos

ODD = "[red]x\x1b[2J:smile:"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(capsys, monkeypatch, engine, tmp_path):
    """Commands share the session's engine, since loading the model is most of a command's time."""
    monkeypatch.setattr("inkmatch.gallery.api.Engine", lambda: engine)
    monkeypatch.setattr("inkmatch.search.engine.Engine", lambda: engine)
    monkeypatch.chdir(tmp_path)

    def command(*arguments, answer=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return command


@pytest.fixture(scope="module")
def box():
    return ",".join(map(str, tattoos.photo(0, 0)[1]))


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, engine, pictures):
    folder = tmp_path_factory.mktemp("enrolled")
    with Gallery(folder, engine=engine) as gallery:
        for seed, subject in enumerate(["007", "NA", ODD]):
            options = {"box": tattoos.photo(seed, 0)[1], "metadata": {"age": str(20 + seed)}}
            gallery.enroll(pictures.tattoo(seed), subject=subject, kind="tattoo", **options)
    return folder


@pytest.fixture
def g(enrolled, tmp_path):
    return shutil.copytree(enrolled, tmp_path / "g")


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "inkmatch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "sqlalchemy", "onnxruntime", "torch", "cv2", "PIL"})
    assert all(name in done.stdout for name in ("enroll", "search", "detect", "remove", "verify"))


def test_enroll_names_a_bad_file_and_does_the_rest(run, pictures, tmp_path):
    Path("in").mkdir()
    shutil.copy(pictures.tattoo(0), "in/007.jpg")
    Path("in/empty.jpg").touch()
    Path("in/notes.txt").write_text("stray")
    first = run("enroll", "new", "in")
    assert first.status == 1
    assert first.err == f"Failed: {tmp_path}/in/empty.jpg: the file is empty\n"
    assert "Enrolled 1 image" in first.out
    assert "1 stray file" in first.out
    Path("in/empty.jpg").unlink()
    again = run("enroll", "new", "in")
    assert (again.status, again.err, "1 input already" in again.out) == (0, "", True)
    (listed,) = run("list", "new", "--json").lines
    assert (listed["subject"], listed["image"]) == ("007", str(tmp_path / "in/007.jpg"))
    assert listed["marks"] >= 1
    twin = run("enroll", "new", "in", "--subject", "other")
    assert (twin.status, twin.err.startswith("Warning:")) == (0, True)


def test_search_prints_a_line_for_each_input_in_order(run, g, pictures, box, tmp_path):
    Path("bad.jpg").write_bytes(pictures.tattoo(0).read_bytes()[:4000])
    done = run("search", g, "bad.jpg", pictures.tattoo(0), "--box", box, "--top", 2, "--json")
    bad, good = done.lines
    assert done.status == 1
    assert bad == {"query": str(tmp_path / "bad.jpg"), "error": "the file is cut short"}
    assert "bad.jpg: the file is cut short" in done.err
    assert (good["query"], len(good["candidates"])) == (str(pictures.tattoo(0)), 2)
    first = good["candidates"][0]
    assert list(first.items())[:4] == [
        ("rank", 1),
        ("subject", "007"),
        ("image", str(pictures.tattoo(0))),
        ("box", [int(edge) for edge in box.split(",")]),
    ]
    assert first["score"] > good["candidates"][1]["score"]


def test_search_combines_filters_and_explains(run, g, pictures):
    queries = pictures.tattoo(1), pictures.tattoo(1, 1)
    done = run("search", g, *queries, "--together", "--filter", "age>=21", "--points", "--json")
    (line,) = done.lines
    assert (line["searched"], line["total"], line["filters"]) == (2, 3, ["age>=21"])
    assert {mark["image"] for mark in line["query_marks"]} == set(map(str, queries))
    assert line["candidates"][0]["subject"] == "NA"
    assert line["candidates"][0]["points"]


def test_tables_show_users_text_as_text(run, g, pictures, box):
    found = run("search", g, pictures.tattoo(0), "--box", box)
    assert "Searched 3 of" in found.out
    for done in (found, run("list", g, "--marks"), run("remove", g, "--subject", ODD, "--yes")):
        assert "[red]x\\x1b[2J:smile:" in done.out
        assert "\x1b" not in done.out + done.err


def test_detect_lists_marks_and_failures(run, pictures, tmp_path):
    done = run("detect", pictures.tattoo(0), "absent.jpg", "--min-score", "0.1", "--json")
    found, failed = done.lines
    assert (done.status, found["image"]) == (1, str(pictures.tattoo(0)))
    assert list(found["detections"][0]) == ["kind", "box", "score"]
    assert all(detection["score"] >= 0.1 for detection in found["detections"])
    assert failed == {"image": str(tmp_path / "absent.jpg"), "error": "no such file"}
    assert "nothing detected" in run("detect", pictures.tattoo(0), "--min-score", "1").out


def test_pictures_are_saved_and_never_replace_evidence(run, g, pictures):
    query = Path(shutil.copy(pictures.tattoo(0), "query.jpg"))
    for _ in range(2):
        assert run("search", g, query, "--picture", "result.jpg").status == 0
    assert run("detect", query, query, "--picture", "boxes").status == 0
    assert sorted(path.name for path in Path("boxes").iterdir()) == ["1-query.png", "2-query.png"]
    with Image.open("result.jpg") as sheet:
        assert sheet.width > 1000
    assert run("detect", pictures.tattoo(1), "--picture", query).status == 2
    assert query.read_bytes() == pictures.tattoo(0).read_bytes()


def test_remove_asks_first(run, g):
    assert run("remove", g, "--subject", "007").status == 2
    assert run("remove", g, "--subject", "007", answer="n\n").status == 1
    assert len(run("list", g, "--json").lines) == 3
    done = run("remove", g, "--subject", "007", "--case", "C-9", answer="y\n")
    assert (done.status, "This will erase 1 image" in done.err) == (0, True)
    assert "cannot reach" in done.out
    assert run("remove", g, "--image", "#2", "--yes", "--json").lines[0]["subjects"] == ["NA"]
    (entry,) = run("audit", g, "--case", "C-9", "--json").lines
    assert (entry["action"], entry["interface"]) == ("erase", "cli")


@pytest.mark.parametrize(
    "arguments",
    [
        "search mistyped q.jpg",
        "list mistyped",
        "verify mistyped",
        "remove mistyped --subject 007 --yes",
        "restore mistyped absent",
        "enroll mistyped q.jpg --kind scar",
        "enroll mistyped q.jpg --box 1,2,3",
        "enroll mistyped q.jpg --set age",
        "search g q.jpg --box 9,9,3,3",
        "search g q.jpg --top 0",
        "search g q.jpg --among sketches",
        "search g q.jpg --filter age",
        "remove g --subject 7 --yes",
        "remove g --yes",
        "correct g --subject 007",
        "backup g g",
    ],
)
def test_a_wrong_call_exits_with_2_and_makes_nothing(run, g, arguments):
    done = run(*arguments.split())
    assert (done.status, done.out) == (2, "")
    assert done.err
    assert list(Path().iterdir()) == [Path("g")]


def test_corrections(run, g):
    assert run("correct", g, "--subject", "007", "--box", "1,2,80,90", "--set", "Age=9").status == 0
    assert run("correct", g, "--subject", "007", "--rename", "008").status == 0
    (listed,) = run("list", g, "--subject", "008", "--marks", "--json").lines
    assert (listed["mark_list"][0]["box"], listed["metadata"]) == ([1, 2, 80, 90], {"age": "9"})


def test_a_portrait_is_corrected_without_its_marks_number(run, g, pictures):
    assert run("enroll", g, pictures.face(0), "--subject", "p", "--kind", "face").status == 0
    assert run("enroll", g, pictures.face(0), "--subject", "p", "--kind", "tattoo").status == 0
    assert "face-sketch" in run("correct", g, "--subject", "p", "--kind", "face-sketch").out
    assert run("correct", g, "--subject", "p", "--box", "1,2,80,90").status == 2


def test_a_wrong_agency_exports_nothing(run, g):
    assert run("export", g, "out", "--format", "nist", "--agency", "Zoë").status == 2
    assert not Path("out").exists() and "export" not in run("audit", g).out


def test_backup_restore_export_and_verify(run, g):
    head = run("audit", g, "--head").out
    assert run("backup", g, "safe").status == 0
    run("remove", g, "--subject", "007", "--yes")
    restored = run("restore", g, "safe")
    assert (restored.status, "1 erased picture skipped" in restored.out) == (0, True)
    assert run("export", g, "out").out == "Exported 2 images to out.\n"
    assert run("reencode", g).out == "Encoded 0 marks again.\n"
    assert run("verify", g, "--head", head).status == 0
    next(g.glob("originals/??/*")).unlink()
    broken = run("verify", g)
    assert (broken.status, "is missing" in broken.out) == (1, True)
    assert run("verify", g, "--repair").status == 0


def test_a_watched_query_is_flagged_by_enroll(run, g, pictures):
    assert (
        "Saved as search 1." in run("search", g, pictures.tattoo(3), "--watch", "--case", "C").out
    )
    assert "kept search 1" in run("enroll", g, pictures.tattoo(3), "--subject", "late").out
    (line,) = run("cases", g, "--flagged", "--json").lines
    assert (line["case"], set(line["new_candidates"])) == ("C", {"late"})


def test_a_killed_enrolment_is_finished_by_the_same_command(run, pictures, box):
    Path("in").mkdir()
    for number in range(4):
        Path(f"in/{number}.jpg").write_bytes(pictures.tattoo(0).read_bytes() + bytes(number))
    arguments = ["enroll", "new", "in", "--kind", "tattoo", "--box", box]
    with subprocess.Popen([sys.executable, "-m", "inkmatch", *arguments]) as process:
        while process.poll() is None and not list(Path().glob("new/originals/??/*")):
            time.sleep(0.001)
        process.kill()
    assert run("verify", "new").status == 0
    assert run(*arguments).status == 0
    assert [line["subject"] for line in run("list", "new", "--json").lines] == list("0123")


def test_a_folder_of_queries_counts_its_strays_and_leaves_out_the_gallery(run, g, pictures):
    shutil.copy(pictures.tattoo(0), "query.jpg")
    Path("Thumbs.db").write_bytes(bytes(64))
    done = run("search", g, ".", "--json")
    assert (done.status, len(done.lines), done.err) == (0, 1, "1 stray file passed over.\n")


def test_a_sliver_with_a_name_that_is_not_utf_8(run):
    Image.new("RGB", (5000, 3), "grey").save(name := os.fsdecode(b"caf\xe9.png"))
    assert run("enroll", "new", name).status == 0
    assert run("search", "new", name, "--picture", "found.png").status == 0
    assert run("detect", name, "--picture", "boxes.png").status == 0
    next(Path().glob("new/originals/??/*")).unlink()
    assert run("verify", "new", "--repair").status == 0
