import pytest
from PIL import Image, ImageDraw

from inkmatch.media.borders import content_box
from inkmatch.media.images import read_picture


def found(files, image):
    return content_box(read_picture(files.saved(image, "JPEG", quality=80)))


@pytest.mark.parametrize("colour", ["white", "black", (40, 90, 160)])
def test_a_border_is_left_out(files, colour):
    page = Image.new("RGB", (1800, 1400), colour)
    page.paste(files.photo((500, 400)), (900, 200))
    assert found(files, page) == pytest.approx((900, 200, 1400, 600), abs=12)


def test_a_screenshots_bars_and_text_are_left_out_and_both_its_photos_kept(files):
    screen = Image.new("RGB", (720, 1500), (240, 242, 245))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 720, 110), (20, 90, 160))
    for top in (30, 1200, 1260):
        draw.text((30, top), "Is this the one that you saw?", "black", font_size=36)
    screen.paste(files.photo((400, 300)), (40, 300))
    screen.paste(files.photo((400, 300), 1), (280, 700))
    assert found(files, screen) == pytest.approx((40, 300, 680, 1000), abs=12)


def test_a_plain_photo_and_a_drawing_stay_whole(files):
    drawing = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(drawing).ellipse((200, 100, 350, 250), "black")
    ImageDraw.Draw(drawing).line((50, 50, 550, 350), "black", 3)
    for image in (drawing, files.photo((600, 400)), Image.new("RGB", (600, 400))):
        assert found(files, image) == (0, 0, 600, 400)
