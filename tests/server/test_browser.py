"""The examiner's whole way, in Chromium, with axe on every page that it passes."""

import base64
import re
import shutil

import pypdfium2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from inkmatch import Gallery

expect.set_options(timeout=60_000)

WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
HAND_OVER = """([type, name, data]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.fromBase64(data)], name));
  const Kind = type === "paste" ? ClipboardEvent : DragEvent;
  const given = {clipboardData: transfer, dataTransfer: transfer, bubbles: true};
  document.body.dispatchEvent(new Kind(type, given));
}"""


def accessible(page):
    options = {"runOnly": [*WCAG_AA, "best-practice"], "resultTypes": ["violations"]}
    found = Axe().run(page, options=options).response["violations"]
    assert not [(each["id"], each["nodes"][0]["html"][:200]) for each in found], page.url


def hand_over(page, how, path):
    page.evaluate(HAND_OVER, [how, path.name, base64.b64encode(path.read_bytes()).decode()])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drag(page, selector, start, end):
    """Between two points given as shares of an element's width and height."""
    area = page.locator(selector).bounding_box()
    for (x, y), button in (start, page.mouse.down), (end, page.mouse.up):
        page.mouse.move(area["x"] + x * area["width"], area["y"] + y * area["height"], steps=2)
        button()


def drag_box(page, box):
    expect(page.locator(".frame")).to_be_visible()
    drag(page, ".frame", (box[0] / 512, box[1] / 640), (box[2] / 512, box[3] / 640))


def keys(page, pressed):
    for key in pressed.split():
        page.keyboard.press(key)


def panes(page):
    """Where each side's picture lies in its pane: left, top and scale."""
    return page.locator(".pane img").evaluate_all(
        "all => all.map(({style}) => new DOMMatrix(style.transform)).map(m => [m.e, m.f, m.a])"
    )


def test_the_whole_way(browse, serving, engine, pictures, boxes, tmp_path):
    with Gallery(tmp_path / "g", create=True, engine=engine) as gallery, serving(gallery) as site:
        page = browse(site)
        page.goto(f"/auth/link?code={site.accounts.first_link()}")
        accessible(page)
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(site.password)
        press(page, "Save and sign in")

        # Enrol a folder for each person.
        folder = tmp_path / "people"
        for name, file in {
            "007/arm.jpg": pictures.tattoo(0),
            "007/leg.jpg": pictures.tattoo(2),
            "NA/arm.jpg": pictures.tattoo(1),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / name)
        for name in ("NA/bad.jpg", "NA/.DS_Store", "loose.jpg"):
            (folder / name).write_text("no picture")
        page.get_by_role("link", name="Enrol", exact=True).click()
        page.get_by_label("Whose pictures").select_option("folder")
        page.get_by_label("What to keep").select_option("tattoo")
        press(page, "Add a detail")
        page.get_by_label("Field").fill("Body location")
        page.get_by_label("Value").fill("left arm")
        page.set_input_files("#folder", folder)
        press(page, "Enrol")
        expect(page.locator("#doing")).to_have_text("Done: 5 of 5 files")
        expect(page.locator("#tally")).to_contain_text("3 enrolled, 0 already there, 2 failed")
        expect(page.locator("#failures tbody tr")).to_contain_text(["loose.jpg", "NA/bad.jpg"])
        accessible(page)
        assert {(s.subject, s.images) for s in gallery.subjects()} == {("007", 2), ("NA", 1)}

        # Search with a dropped and a pasted picture.
        page.goto("/")
        accessible(page)
        hand_over(page, "drop", pictures.tattoo(0))
        expect(page.locator("#marks [aria-pressed=true]")).to_have_text("Tattoo 1")
        hand_over(page, "paste", pictures.tattoo(0, view=1))
        expect(page.locator("#go")).to_have_text("Search with 2 pictures")
        drag_box(page, (100, 120, 420, 520))
        press(page, "Mirror")
        press(page, "Rotate right")
        press(page, "Add a filter")
        page.get_by_label("Condition").select_option("~")
        page.get_by_label("Value").fill("arm")
        page.get_by_label("Case reference").fill("24/118")
        expect(page.locator("[data-edge]").nth(1)).to_have_value(re.compile(r"^9\d$"))
        accessible(page)
        page.click("#go")
        expect(page.locator("#finding h2")).to_have_text("A candidate stands out")
        expect(page.locator("#scope")).to_contain_text("Body location contains arm")
        expect(page.locator(".card .name")).to_have_text(["1 007", "2 NA"])
        accessible(page)
        saved = gallery.cases.get(1)
        assert saved.result.marks[1].detection.box == pytest.approx((120, 92, 520, 412), abs=4)
        assert "mirrored, turned 90°" in saved.files[1].name

        # Compare and decide, by keyboard alone.
        page.locator(".card a").first.focus()
        keys(page, "ArrowRight")
        expect(page.locator("#rank-2 a")).to_be_focused()
        keys(page, "ArrowLeft Enter")
        expect(page.locator(".pane img:visible")).to_have_count(2)
        accessible(page)
        keys(page, "1 n")
        page.keyboard.type("same petals, 2 leaves")
        keys(page, "Control+Enter")
        page.wait_for_url("/searches/1/2")
        keys(page, "2 Control+Enter")
        expect(page.locator(".card .tag:not(.corner)")).to_have_text(["Possible lead", "Excluded"])

        # A second examiner reviews blind.
        page.goto("/accounts")
        page.get_by_label("Name of a new account").fill("bo")
        press(page, "Add the account")
        expect(page.locator(".secret")).to_contain_text("/auth/link")
        accessible(page)
        second = browse(site)
        second.goto(page.inner_text(".secret"))
        second.get_by_label("Password").fill(site.password)
        press(second, "Save and sign in")
        for link in ("Cases", "24/118", "Search 1"):
            second.get_by_role("link", name=link).click()
        expect(second.get_by_text("Blind review.")).to_be_visible()
        expect(second.locator(".card .tag:not(.corner)")).to_have_count(0)
        second.locator(".card a").first.click()
        second.get_by_label("Inconclusive").check()
        press(second, "Save")
        expect(second.locator("#saved")).to_have_text("Saved")
        second.click("#grid")
        second.once("dialog", lambda dialog: dialog.accept())
        press(second, "Show their decisions")
        expect(second.locator("#rank-1")).to_contain_text("Possible lead ada")

        # The report needs no server, and prints.
        with second.expect_download() as download:
            second.get_by_role("link", name="Download the report").click()
        download.value.save_as(tmp_path / "report.html")
        second.goto((tmp_path / "report.html").as_uri())
        accessible(second)
        assert second.evaluate("[...document.images].every(image => image.naturalWidth)")
        sheets = [
            each.get_textpage().get_text_range() for each in pypdfium2.PdfDocument(second.pdf())
        ]
        assert all("A lead is not an identification" in sheet for sheet in sheets)
        assert "same petals, 2 leaves" in "".join(sheets)
        assert saved.leads[0].candidate.sha256 in "".join(sheets)

        # Erase, and verify.
        for link in ("Subjects", "007", "Erase this subject"):
            page.get_by_role("link", name=link).click()
        page.get_by_label("I understand").check()
        accessible(page)
        press(page, "Erase for good")
        expect(page.locator("[data-answer=cases]")).to_have_text("24/118")
        page.goto("/searches/1")
        expect(page.locator(".card .name")).to_have_text(["1 erased", "2 NA"])
        page.goto("/audit")
        press(page, "Verify the log and the gallery")
        expect(page.locator("[data-answer=problems]")).to_have_text("None")
        accessible(page)

        press(page, "Sign out")
        page.goto("/searches/1")
        accessible(page)
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(site.password)
        press(page, "Sign in")
        page.wait_for_url("/searches/1")


def test_the_comparison_works_from_the_keyboard(browse, station, saved):
    page = browse(station, "ann", color_scheme="dark")
    page.goto("/searches/1/1")
    expect(page.locator(".pane img:visible")).to_have_count(2)
    expect(page.locator("#viewer")).to_be_focused()
    (left, top, scale), _ = fitted = panes(page)
    keys(page, "ArrowRight ArrowUp")
    assert panes(page)[0] == pytest.approx([left - 48, top + 48, scale], abs=0.1)
    keys(page, "+ +")
    query, candidate = panes(page)
    assert query[2] == pytest.approx(scale * 1.4**2, rel=0.001)
    assert candidate == pytest.approx(query, rel=0.05, abs=5)  # It is the same picture.
    keys(page, "0")
    assert panes(page) == fitted

    inked = """canvas => canvas.getContext("2d")
        .getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"""
    assert page.locator("canvas").last.evaluate(inked)
    keys(page, "p")
    assert not page.locator("canvas").last.evaluate(inked)
    keys(page, "o ] ] b Shift+C")
    picture = page.locator(".pane img").last
    expect(picture).to_have_css("opacity", "0.7")
    expect(picture).to_have_css("filter", "brightness(1.1) contrast(0.9)")
    assert len({str(pane.bounding_box()) for pane in page.locator(".pane").all()}) == 1
    page.get_by_text("Keys", exact=True).click()
    accessible(page)
    with page.expect_response(re.compile("/api/marks/5/picture")):
        keys(page, "r s .")
    expect(picture).to_have_css("filter", "brightness(1) contrast(1)")
    expect(page.locator(".caption").last).to_have_text("Another picture")
    page.get_by_label("Use single keys").uncheck()
    keys(page, "w")
    expect(page.locator("#viewer")).to_have_attribute("data-mode", "side")


def test_a_drawn_query_is_kept_and_a_later_enrolment_flags_another(
    browse, station, gallery, query, pictures
):
    page = browse(station, "root", color_scheme="dark")
    page.goto("/")
    page.click("#go")
    expect(page.get_by_role("alert")).to_contain_text("Add a picture")
    page.set_input_files("#files", {"name": "<b>.jpg", "mimeType": "image/jpeg", "buffer": b"x"})
    expect(page.get_by_role("alert")).to_contain_text("<b>.jpg: ")
    press(page, "Draw a sketch")
    for stroke in ((0.2, 0.2), (0.8, 0.3)), ((0.8, 0.3), (0.5, 0.9)):
        drag(page, "canvas", *stroke)
    accessible(page)
    press(page, "Use this sketch")
    expect(page.get_by_label("Tattoo sketch")).to_be_checked()
    press(page, "Add a filter")
    page.get_by_label("Value").fill("nowhere")
    page.get_by_label("Keep the query").check()
    page.click("#go")
    expect(page.locator("#finding h2")).to_have_text("There is no candidate")
    expect(page.locator("#scope")).to_contain_text("Searched 0 of 4 tattoos")

    page.get_by_role("link", name="Change and search again").click()
    expect(page.get_by_label("Value")).to_have_value("nowhere")
    press(page, "Remove this filter")
    page.click("#go")
    expect(page.locator("#finding h2")).to_have_text("No candidate stands out")
    expect(page.locator(".card")).to_have_count(4)
    again, first = (gallery.cases.get(id) for id in (2, 1))
    assert (again.files, again.kind, first.watched) == (first.files, "tattoo-sketch", True)

    gallery.cases.search(query(4), watch=True)
    page.goto("/enrol")
    hand_over(page, "drop", pictures.tattoo(4))
    press(page, "Enrol")
    expect(page.locator("#notes")).to_contain_text("search 3 now has a strong candidate")
    page.goto("/")
    page.get_by_role("link", name="Search 3").click()
    expect(page.locator(".card").first).to_contain_text("tattoo-004")
    accessible(page)
    with page.expect_navigation():
        press(page, "Lower the flag")
    assert gallery.cases.searches(flagged=True) == []


def test_a_face_sketch_is_searched_by_its_eyes(browse, station, gallery, pictures):
    page = browse(station, "ann")
    page.goto("/")
    page.set_input_files("#files", pictures.face_sketch(0))
    expect(page.locator(".frame")).to_be_visible()
    page.get_by_label("Face sketch").check()
    press(page, "Place the eyes")
    for share in (0.4, 0.6):
        drag(page, ".frame", (share, 0.45), (share, 0.45))
    placed = [int(number.input_value()) for number in page.locator("[data-eye]").all()]
    page.get_by_label("How the sketch was made").select_option("composite")
    page.click("#go")
    page.get_by_role("link", name="007").click()
    expect(page.locator("#basis")).to_contain_text("Aligned by the eyes")
    (mark,) = gallery.cases.get(1).result.marks
    (x, y), (u, v), *_ = mark.detection.landmarks
    assert [x, y, u, v] == pytest.approx(placed, abs=1)
    assert mark.detection.sketch_type == "composite"


def test_a_box_is_corrected_and_users_text_stays_text(browse, station, gallery, query):
    odd = station.odd
    cases = gallery.acting(odd, odd).cases
    cases.search(query(2), watch=True, filters=f"remark~img,{odd}")
    cases.decide(1, 1, "lead", odd)
    gallery.acting("root").cases.reveal(1)
    page = browse(station, "root", viewport={"width": 320, "height": 640})

    def check():
        expect(page.locator("main")).to_contain_text(odd)
        assert page.locator("[onerror]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, page.url

    for address in ("/kept", "/searches/1", "/searches/1/1", "/api/report?search=1", "/audit"):
        page.goto(address)
        check()
    page.goto("/cases")
    accessible(page)
    page.get_by_role("link", name=odd).click()
    check()
    accessible(page)
    page.goto("/subjects")
    page.get_by_role("searchbox").fill("onerror")
    with page.expect_navigation():
        keys(page, "Enter")
    expect(page.locator(".card")).to_have_count(1)
    accessible(page)
    page.get_by_role("link", name=odd).click()
    check()
    accessible(page)
    page.get_by_role("link", name="Tattoo 3").click()
    check()

    page.set_viewport_size({"width": 1280, "height": 800})
    page.reload()
    drag_box(page, (40, 60, 400, 500))
    page.locator(".chosen").focus()
    keys(page, "ArrowRight Shift+ArrowDown")
    page.get_by_label("Value").first.fill("neck")
    page.get_by_label("Remove this detail").last.click()
    accessible(page)
    with page.expect_navigation():
        press(page, "Save the correction")
    assert gallery.mark(3).box == pytest.approx((45, 60, 405, 505), abs=2)
    assert gallery.mark(3).metadata == {"location": "neck"}

    page.goto("/marks/5")
    page.get_by_label("Sketch", exact=True).check()
    page.get_by_label("How the sketch was made").select_option("composite")
    with page.expect_navigation():
        press(page, "Save the correction")
    assert (gallery.mark(5).kind, gallery.mark(5).sketch_type) == ("face-sketch", "composite")

    page.goto("/account")
    page.get_by_label("What it is for").fill(odd)
    press(page, "Make a token")
    page.get_by_role("link", name="Done").click()
    accessible(page)
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        press(page, "Revoke")
    assert station.accounts.tokens() == []
