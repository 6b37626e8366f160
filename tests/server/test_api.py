import hashlib
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image


def upload(path, field="files"):
    return field, (path.name, path.read_bytes())


def test_a_search_over_http_is_the_search_from_python(station, gallery, pictures):
    file = pictures.tattoo(1, view=1)
    form = {"filter": ["location=back"], "top": 2, "case": "C-9"}
    answer = station.client("ann").post("/api/search", data=form, files=[upload(file)]).json()
    (entry,) = gallery.audit(limit=1)
    assert (entry.action, entry.actor, entry.interface, entry.case) == (
        "search",
        "ann",
        "http",
        "C-9",
    )
    result = gallery.search(file, filters="location=back", top=2)
    assert [(c["subject"], c["score"], c["wording"]) for c in answer["candidates"]] == [
        (c.subject, c.score, c.wording) for c in result
    ]
    assert (answer["searched"], answer["total"], answer["summary"]) == (2, 4, result.summary)
    assert gallery.cases.searches() == []


def test_a_turned_query_is_kept_as_it_was_searched(station, pictures, boxes):
    ann, upright = station.client("ann"), Image.open(pictures.tattoo(0))
    askew = upright.rotate(90, expand=True).transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    askew.save(file := io.BytesIO(), "PNG")
    view = json.dumps({"turn": 90, "mirror": True, "box": boxes[0]})
    saved = ann.post("/api/searches", data={"view": view}, files={"files": ("a.png", file)}).json()
    assert saved["leads"][0]["candidate"]["subject"] == "007"
    kept = ann.get(f"/api/searches/{saved['id']}/files/0").content
    assert np.array_equal(Image.open(io.BytesIO(kept)), upright)
    assert saved["files"][0]["sha256"] == hashlib.sha256(kept).hexdigest()
    assert hashlib.sha256(file.getvalue()).hexdigest() in saved["files"][0]["name"]
    fit = ann.get(f"/api/searches/{saved['id']}/candidates/1/alignment").json()
    assert fit["matrix"][:4] == pytest.approx([1, 0, 0, 1], abs=0.03)


def test_a_scan_and_a_clip_give_their_pages_and_frames(station, pictures, boxes):
    ann = station.client("ann")
    first, second = (Image.open(pictures.tattoo(seed)) for seed in range(2))
    first.save(scan := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    with av.open(clip := io.BytesIO(), "w", format="avi") as container:
        stream = container.add_stream("mjpeg", 2, width=512, height=640, pix_fmt="yuvj420p")
        stream.cctx.bit_rate = 8_000_000
        for frame in (first, first, second, second, None):
            container.mux(stream.encode(frame and av.VideoFrame.from_image(frame)))
    for file, place in (scan, {"page": 1}), (clip, {"time": 1.5}):
        sent = ("file", file.getvalue())
        assert ann.post("/api/detections", files={"file": sent}).json()["pictures"]
        (seen,) = ann.post("/api/detections", data=place, files={"file": sent}).json()["pictures"]
        assert place.items() <= seen.items()
        form = {"view": json.dumps(place | {"box": boxes[1]}), "top": 1}
        found = ann.post("/api/search", data=form, files={"files": sent}).json()
        assert found["candidates"][0]["subject"] == "Müller"
    beyond = ann.post("/api/detections", data={"page": 7}, files={"file": scan.getvalue()})
    assert (beyond.status_code, "page" in beyond.json()["error"]) == (422, True)


def test_a_wrong_search_is_refused_with_its_cause(station, pictures):
    ann, good = station.client("ann"), pictures.tattoo(0).read_bytes()
    for form, data, cause in [
        ({}, good[:3000], "q.jpg: the file is cut short"),
        ({"filters": "age=3"}, good, "filters"),
        ({"filter": "age"}, good, "cannot be read"),
        ({"view": '{"file": 1}'}, good, "each of the files"),
        ({"view": '{"box": [0, 0, 900, 900]}'}, good, "outside the image"),
        ({"view": '{"box": [0, 0, NaN, 9]}'}, good, "box"),
        ({"among": "sketches"}, good, "among sketches"),
    ]:
        answer = ann.post("/api/searches", data=form, files={"files": ("q.jpg", data)})
        assert answer.status_code in (400, 422)
        assert cause in answer.json()["error"]
    assert ann.get("/api/searches").json() == []


def test_no_request_names_a_path_on_the_server(station, gallery, pictures, tmp_path):
    root, path = station.client("root"), str(pictures.tattoo(4))
    assert root.post("/api/search", data={"files": path}).status_code == 422
    assert root.post("/api/erasures", json={"image": str(pictures.tattoo(0))}).status_code == 422
    files = [("files", ("list.csv", f"path\n{path}\n".encode())), ("files", (path, b""))]
    assert len(root.post("/api/enrolments", files=files).json()["report"]["failures"]) == 2
    assert gallery.counts().images == 5
    target = tmp_path / "written.jpg"
    sent = {"files": (str(target), pictures.tattoo(4).read_bytes())}
    assert root.post("/api/enrolments", files=sent).json()["report"]["enrolled"] == 1
    assert not target.exists()


def test_records_are_enrolled_corrected_and_erased(station, gallery, saved, pictures, boxes):
    eve, root = station.client("eve"), station.client("root")
    form = {"subject": "a/b", "box": json.dumps(boxes[4]), "details": '{"age": "31"}'}
    files = [("files", ("bad.jpg", b"nothing")), upload(pictures.tattoo(4))]
    outcomes = eve.post("/api/enrolments", data=form, files=files).json()["outcomes"]
    assert [each["status"] for each in outcomes] == ["failed", "enrolled"]
    (image,) = eve.get("/api/images", params={"subject": "a/b"}).json()
    original = eve.get(f"/api/images/{image['id']}/original")
    assert original.content == pictures.tattoo(4).read_bytes()
    assert original.headers["content-disposition"] == 'attachment; filename="image-6.jpg"'

    change = {"box": [10, 20, 300, 400], "details": {"age": "", "sex": "f"}}
    mark = eve.patch(f"/api/marks/{image['marks'][0]['id']}", json=change).json()
    assert (mark["box"], mark["metadata"]) == (change["box"], {"sex": "f"})
    eve.post("/api/subjects/rename", json={"subject": "a/b", "new": "0042"}).raise_for_status()
    assert [each["subject"] for each in eve.get("/api/subjects?find=42").json()] == ["0042"]

    assert root.post("/api/erasures", json={}).status_code == 400
    assert root.get("/api/erasures/preview?subject=007").json()["cases"] == ["C-1"]
    assert root.post("/api/erasures", json={"subject": "007"}).json()["cases"] == ["C-1"]
    assert root.get(f"/api/searches/{saved.id}").json()["leads"][0]["candidate"] is None
    assert root.get("/api/marks/1/thumbnail").status_code == 404
    head = root.get("/api/audit").json()["head"]
    assert root.post("/api/verifications", json={"head": head}).json()["problems"] == []
    assert root.post("/api/verifications", json={"head": "9" + head}).json()["problems"]


def test_every_view_and_export_is_audited(station, gallery, saved):
    root = station.client("root")
    for address, action in [
        ("/searches/1", "view"),
        ("/searches/1/1", "view"),
        ("/subjects", "view"),
        ("/subject?subject=007", "view"),
        ("/marks/1", "view"),
        ("/erase?subject=007", "view"),
        ("/api/subjects", "view"),
        ("/api/images?subject=007", "view"),
        ("/api/images/1/original", "view"),
        ("/api/marks/1", "view"),
        ("/api/marks/1/thumbnail", "view"),
        ("/api/marks/1/picture", "view"),
        ("/api/searches/1", "view"),
        ("/api/report?search=1", "export"),
    ]:
        before = gallery.audit(limit=1)[0].number
        root.get(address).raise_for_status()
        logged = {(e.actor, e.action) for e in gallery.audit(subject="007") if e.number > before}
        assert ("root", action) in logged, address
    for address in ("/api/searches/1/files/0", "/api/searches/1/marks/0/picture"):
        before = gallery.audit_head()
        root.get(address).raise_for_status()
        assert gallery.audit_head() != before
        assert gallery.audit(limit=1)[0].case == "C-1"


def test_a_first_decision_reaches_no_second_examiner(station, saved):
    ann, root = station.client("ann"), station.client("root")
    decision = {"verdict": "inconclusive", "note": "thorns differ"}
    ann.put("/api/searches/1/candidates/1/decision", json=decision).raise_for_status()
    for address in ("/searches/1", "/searches/1/1", "/api/searches/1", "/api/report?case=C-1"):
        assert "thorns" in ann.get(address).text or "tag inconclusive" in ann.get(address).text
    for address in (
        *("/searches/1", "/searches/1/1", "/case?case=C-1", "/audit"),
        *("/api/searches/1", "/api/searches", "/api/report?case=C-1", "/api/audit"),
    ):
        text = root.get(address).raise_for_status().text
        assert "thorns" not in text
        assert "tag inconclusive" not in text
        assert '"verdict":' not in text
    (shown,) = root.post("/api/searches/1/reveal").json()["leads"][0]["decisions"]
    assert (shown["examiner"], shown["note"], shown["blind"]) == ("ann", "thorns differ", True)


def test_searches_go_on_while_enrolments_are_stuck(station, engine, pictures, monkeypatch):
    eve, ann = station.client("eve"), station.client("ann")
    started, finish, encode = threading.Event(), threading.Event(), engine.encode

    def slow(*arguments):
        started.set()
        finish.wait()
        return encode(*arguments)

    monkeypatch.setattr(engine, "encode", slow)
    files = [upload(pictures.tattoo(4))]
    with ThreadPoolExecutor(6) as pool:
        try:
            enrolments = [pool.submit(eve.post, "/api/enrolments", files=files) for _ in range(6)]
            assert started.wait(60)
            assert ann.post("/api/searches", files=files).status_code == 201
            assert ann.get("/searches/1").status_code == 200
            assert not any(each.done() for each in enrolments)
        finally:
            finish.set()
    assert sum(each.result().json()["report"]["enrolled"] for each in enrolments) == 1


def test_metrics_count_routes_and_hold_no_name(station):
    eve = station.client("eve")
    for address in ("/api/images?subject=Müller", "/api/marks/2", "/Müller"):
        eve.get(address)
    text = eve.get("/metrics").text
    assert 'inkmatch_marks{kind="tattoo"} 4.0' in text
    assert 'seconds_count{route="GET /api/marks/{mark_id}",status="200"} 1.0' in text
    assert "ller" not in text.replace("smaller", "")
    assert station.client().get("/health").json() == {"status": "ok"}
