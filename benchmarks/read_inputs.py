"""Reading a phone photo against the usual ways, long manifests, and a minute of 1080p."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import typer
from command import peak_bytes
from PIL import Image, ImageOps
from timing import MACHINE, in_turns

from inkmatch import Gallery
from inkmatch.demo.pictures import Pictures
from inkmatch.media.images import read_picture
from inkmatch.media.sources import Item, Sources
from inkmatch.media.tables import write_table

RATE = 30
SCENE_SECONDS = 4
SCENES = 3


def main(short: bool = False, memory: bool = False) -> None:
    """Print times. --short takes a tenth of the rows, and 4 seconds of video.

    --memory prints instead the peak memory of enrolling a clip, and one ten times as long.
    """
    print(MACHINE)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        tattoos = [Pictures(scratch).tattoo(seed) for seed in range(1 if short else SCENES)]
        pan(tattoos, scratch / "loop.mp4")
        if memory:
            video_memory(scratch / "loop.mp4", len(tattoos) * SCENE_SECONDS)
            return
        photo(grainy(tattoos[0], (4032, 3024)), scratch / "phone.jpg")
        manifests(scratch / "phone.jpg", 1_000 if short else 10_000)
        video(tattoos, scratch / "loop.mp4", SCENE_SECONDS if short else 60)


def grainy(path: Path, size: tuple[int, int]) -> np.ndarray:
    """With a sensor's noise, without which a file is unlike any real one to decode."""
    noise = np.random.default_rng(0).integers(-6, 7, (*size[::-1], 1), np.int16)
    return (np.asarray(Image.open(path).resize(size)) + noise).clip(0, 255).astype(np.uint8)


def photo(pixels: np.ndarray, path: Path) -> None:
    image = Image.fromarray(pixels)
    (exif := image.getexif())[274] = 6
    image.save(path, quality=90, exif=exif)
    contenders = {
        "inkmatch, at working size": lambda: read_picture(path),
        "OpenCV imread": lambda: cv2.imread(str(path)),
        "OpenCV imread, at a quarter": lambda: cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_4),
        "Pillow, upright": lambda: np.asarray(ImageOps.exif_transpose(Image.open(path))),
    }
    print("\n| a 12-megapixel JPEG | CPU ms |\n|---|---|")
    for name, timing in in_turns(contenders, rounds=5).items():
        print(f"| {name} | {timing.cpu * 1000:.0f} |")


def manifests(image: Path, few: int) -> None:
    print("\n| manifest rows | CPU seconds |\n|---|---|")
    columns = ["path", "subject", "x1", "y1", "x2", "y2", "booked", "place"]
    for count in (few, 10 * few):
        rows = ([image.name, f"{n:07}", 1, 2, 300, 400, "2024-02-01", "arm"] for n in range(count))
        write_table(path := image.with_suffix(".csv"), columns, rows)
        start = time.process_time()
        items = sum(isinstance(item, Item) for item in Sources([path]))
        print(f"| {items:,} | {time.process_time() - start:.2f} |")


def video(tattoos: list[Path], loop: Path, seconds: int) -> None:
    path = repeat(loop, len(tattoos) * SCENE_SECONDS, seconds)
    rate = path.stat().st_size * 8 / seconds / 1e6
    print(f"\n| {seconds} s of 1080p H.264 at {rate:.0f} Mbit/s | seconds | of CPU | views kept |")
    print("|---|---|---|---|")
    with Gallery(path.with_name("gallery")) as gallery:
        gallery.enroll(tattoos)
        gallery.warm()
        for name, run in {
            "enrolled": lambda: gallery.enroll(path).marks,
            "as a query": lambda: len(gallery.search(path).marks),
        }.items():
            start, cpu = time.perf_counter(), time.process_time()
            views = run()
            wall, cpu = time.perf_counter() - start, time.process_time() - cpu
            print(f"| {name} | {wall:.1f} | {cpu:.1f} | {views} |")


def video_memory(loop: Path, length: int) -> None:
    print("\n| seconds of 1080p | peak memory, MB |\n|---|---|")
    for seconds in (length, 10 * length):
        clip = repeat(loop, length, seconds)
        print(f"| {seconds} | {peak_bytes('enroll', clip.with_suffix(''), clip) / 1e6:.0f} |")


def pan(tattoos: list[Path], path: Path) -> None:
    """A scene for each tattoo. The camera never rests, so no frame is skipped as unchanged."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=RATE)
        stream.cctx.width, stream.cctx.height, stream.cctx.bit_rate = 1920, 1080, 12_000_000
        stream.cctx.options = {"preset": "veryfast"}
        for scene in (grainy(tattoo, (2400, 1500)) for tattoo in tattoos):
            for angle in np.linspace(0, 2 * np.pi, RATE * SCENE_SECONDS, endpoint=False):
                x, y = int(240 + 230 * np.cos(angle)), int(210 + 200 * np.sin(angle))
                view = np.ascontiguousarray(scene[y : y + 1080, x : x + 1920])
                container.mux(stream.encode(av.VideoFrame.from_ndarray(view)))
        container.mux(stream.encode())


def repeat(loop: Path, length: int, seconds: int) -> Path:
    path = loop.with_stem(f"clip-{seconds}")
    with av.open(loop) as first, av.open(path, "w") as container:
        stream = container.add_stream_from_template(first.streams.video[0])
        for turn in range(seconds // length):
            with av.open(loop) as source:
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None:
                        shift = round(turn * length / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        container.mux(packet)
    return path


if __name__ == "__main__":
    typer.run(main)
