from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from PIL import ImageOps

from inkmatch.errors import InputError
from inkmatch.media.images import Medium, medium_of, read_picture, read_pictures

CONTAINERS = [
    ("mp4", "libx264"),
    ("mov", "libx265"),
    ("matroska", "libx264"),
    ("webm", "libvpx-vp9"),
    ("avi", "mjpeg"),
    ("avi", "libx264"),
    ("asf", "wmv2"),
    ("flv", "flv"),
    ("mpegts", "libx264"),
    ("mpeg", "mpeg2video"),
    ("ivf", "libvpx"),
    ("rm", "rv20"),
    ("m4v", "mpeg4"),
    ("h264", "libx264"),
    ("hevc", "libx265"),
    ("mjpeg", "mjpeg"),
    ("mpjpeg", "mjpeg"),
]


@pytest.fixture(scope="module")
def two_scenes(files):
    return [files.photo()] * 25 + [files.photo(seed=1)] * 25


@pytest.mark.parametrize(("format", "codec"), CONTAINERS)
def test_frames_are_sampled_and_found_again_by_their_time(files, two_scenes, format, codec):
    data = files.video(two_scenes, format, codec, rate=25)
    assert medium_of(data) is Medium.VIDEO
    pictures = list(read_pictures(data))
    times = [picture.time for picture in pictures]
    assert times[:8] == pytest.approx(np.arange(8) / 4, abs=0.17)
    assert files.difference(pictures[2].pixels, two_scenes[0]) < 9
    assert files.difference(pictures[6].pixels, two_scenes[-1]) < 9
    for picture in pictures:
        again = read_picture(data, time=picture.time)
        assert again.time == picture.time
        assert np.array_equal(again.pixels, picture.pixels)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_rotation_tag_is_honoured(files, degrees, mirrored):
    data = files.video(
        [files.photo()] * 2, prepare=lambda track: track.set_display_rotation(degrees, mirrored)
    )
    upright = files.photo().rotate(degrees, expand=True)
    upright = ImageOps.mirror(upright) if mirrored else upright
    picture = read_picture(data)
    assert picture.size == upright.size
    assert files.difference(picture.pixels, upright) < 9


def test_wide_pixels_are_stretched(files):
    def widen(track):
        track.cctx.sample_aspect_ratio = Fraction(2)

    picture = read_picture(files.video([files.photo()] * 2, prepare=widen))
    assert files.difference(picture.pixels, files.photo().resize((192, 64))) < 9


def test_a_large_frame_is_read_small_and_cropped_whole(files):
    picture = read_picture(files.video([files.photo((1920, 1080))], "avi", "mjpeg"))
    assert (picture.size, picture.pixels.shape) == ((1920, 1080), (360, 640, 3))
    assert files.difference(picture.crop(picture.frame, 1920), files.photo((1920, 1080))) < 9


def test_recordings_joined_end_to_end_are_read_to_the_end(files):
    parts = [files.video([files.photo(seed=seed)] * 24, "mpegts") for seed in range(2)]
    data = b"".join(parts)
    pictures = list(read_pictures(data))
    assert all(0 < b.time - a.time < 0.5 for a, b in pairwise(pictures))
    assert pictures[-1].time > 3.5
    again = read_picture(data, time=pictures[-2].time)
    assert files.difference(again.pixels, files.photo(seed=1)) < 9


@pytest.mark.parametrize("format", ["mp4", "faststart", "matroska", "avi"])
def test_a_clip_cut_short_is_refused(files, format):
    photos = [files.photo(seed=seed) for seed in range(24)]
    if format == "faststart":
        data = files.video(photos, options={"moov_size": "4000"})
    else:
        data = files.video(photos, format)
    with pytest.raises(InputError, match="cut short"):
        list(read_pictures(data[: len(data) * 2 // 3]))


@pytest.mark.parametrize("format", ["mp4", "matroska", "avi"])
def test_zeros_may_follow_a_clip_but_not_stand_in_for_its_end(files, format):
    photos = [files.photo((320, 240), seed) for seed in range(12)]
    options = {"moov_size": "4000"} if format == "mp4" else None
    data = files.video(photos, format, "mjpeg", rate=1, options=options)
    assert len(list(read_pictures(data + bytes(70_000)))) == 12
    with pytest.raises(InputError, match="cut short"):
        list(read_pictures(data[: len(data) // 2].ljust(len(data) + 70_000, b"\0")))


def test_a_clip_that_keeps_its_recordings_clock_is_as_long_as_it_plays(files):
    data = files.video([files.photo()] * 12, "matroska", options={"output_ts_offset": "20000"})
    assert [picture.time for picture in read_pictures(data)] == [0, 0.25, 0.5, 0.75]


@pytest.mark.parametrize("matrix", [3, 8, 10, 14])
def test_an_unusual_colour_tag_does_not_cost_the_clip(files, matrix):
    def tag(track):
        track.cctx.colorspace = matrix

    picture = read_picture(files.video([files.photo()] * 2, prepare=tag))
    assert files.difference(picture.pixels, files.photo()) < 9


def test_a_time_past_the_end_is_refused(files, two_scenes):
    with pytest.raises(InputError, match="no frame at 60 s"):
        read_picture(files.video(two_scenes), time=60)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["clip.mp4", "clip.m3u8"])
def test_a_playlist_opens_no_other_file(files, two_scenes, tmp_path, monkeypatch, playlist, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(files.video(two_scenes, "mpegts"))
    (tmp_path / name).write_text(playlist)
    with pytest.raises(InputError, match="not an image"):
        read_picture(tmp_path / name)


def test_a_photo_with_appended_previews_is_no_video(files):
    photo, preview = files.saved(files.photo(), "JPEG"), files.saved(files.photo((24, 16)), "JPEG")
    assert medium_of(photo + 3 * preview) is Medium.IMAGE
    assert medium_of(files.pages([files.photo()] * 9, "MPO")) is Medium.IMAGE
