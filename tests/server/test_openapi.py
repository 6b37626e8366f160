import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

EXAMPLES = int(os.environ.get("INKMATCH_FUZZ_EXAMPLES", "10"))
PHASES = "coverage,fuzzing" if "INKMATCH_FUZZ_EXAMPLES" in os.environ else "fuzzing"

# Real identifiers and names, so that generated requests get past "not found".
SETTINGS = """
[dictionaries.known]
values = [1, 2]
[dictionaries.subjects]
values = ["007", "NA"]
[parameters]
"path.search_id" = { dictionary = "known", probability = 0.8 }
"path.mark_id" = { dictionary = "known", probability = 0.8 }
"path.image_id" = { dictionary = "known", probability = 0.8 }
"path.rank" = { dictionary = "known", probability = 0.8 }
"query.subject" = { dictionary = "subjects", probability = 0.5 }
"""


def test_schemathesis_finds_no_server_error(station, gallery, saved, query, tmp_path):
    gallery.cases.search(query(1))
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    # Unlike a token, a session may use every route. Only signing out would end it.
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{station.url}/openapi.json"),
        *("-H", f"Cookie: {station.cookie}={station.session('root')}"),
        *("-H", f"Origin: {station.url}", "--exclude-path", "/auth/sign-out"),
        *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
        *("--phases", PHASES, "--seed", "0"),
        *("--max-examples", str(EXAMPLES)),
        *("--request-timeout", "120", "--no-color", "--generation-database", "none"),
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) > 35
    assert station.accounts.all()
    assert gallery.verify().ok


# Schemathesis sends no real picture and knows no page, so these go where it cannot.

NUMBERS = st.floats(-10, 200) | st.integers(-5, 200) | st.floats()
VIEWS = st.fixed_dictionaries(
    {},
    optional={
        "page": st.integers(0, 2),
        "time": st.floats(0, 5),
        "turn": st.sampled_from([0, 90, 180, 270]),
        "mirror": st.booleans(),
        "box": st.tuples(*[st.floats(-2, 60)] * 2, *[st.floats(0, 130)] * 2) | st.lists(NUMBERS),
        "eyes": st.tuples(*[st.tuples(NUMBERS, NUMBERS)] * 2),
    },
)


def test_no_framing_of_a_real_picture_is_a_server_error(station, pictures):
    root = station.client("root")
    Image.open(pictures.tattoo(0)).resize((128, 160)).save(file := io.BytesIO(), "PNG")
    statuses = set()

    @settings(max_examples=EXAMPLES * 2)
    @given(VIEWS, st.sampled_from(["tattoo", "tattoo-sketch", "face-sketch"]))
    def search(view, kind):
        form = {"view": json.dumps(view), "kind": kind}
        answer = root.post("/api/searches", data=form, files={"files": file.getvalue()})
        statuses.add(answer.status_code)
        assert answer.status_code in (201, 400, 422)
        if answer.is_success:
            for page in ("/searches/{id}", "/searches/{id}/1", "/api/report?search={id}"):
                root.get(page.format(**answer.json())).raise_for_status()

    search()
    assert {201, 422} <= statuses


def test_no_text_in_a_pages_address_is_a_server_error(station, saved):
    root = station.client("root", headers={"Accept": "text/html"})
    pages = "/ /cases /case /kept /subjects /subject /marks/1 /erase /enrol /audit /auth/link"
    names = ["case", "find", "subject", "actor", "before", "image", "code"]
    texts = st.text() | st.sampled_from(["\0", "%", " ", "007", "1", "9" * 30])

    @settings(max_examples=EXAMPLES * 10)
    @given(st.sampled_from(pages.split()), st.dictionaries(st.sampled_from(names), texts))
    def visit(page, asked):
        answer = root.get(page, params=asked)
        assert answer.status_code < 500
        assert answer.text.startswith("<!doctype html>")

    visit()
