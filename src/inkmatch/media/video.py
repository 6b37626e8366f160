"""A video's frames, upright and with their time: a few a second, or the one at a given time."""

import math
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from inkmatch.media import limits
from inkmatch.media.content import CUT_SHORT, Content
from inkmatch.media.formats import HEAD_BYTES, video_container
from inkmatch.media.picture import WORKING_SIDE, Picture, Pixels

SAMPLES_PER_SECOND = 4

_INDEXED = ("mov", "matroska")
# A bare stream is timed in the order of decoding, which may be this many frames out.
_REORDERED = 16
# FFmpeg's numbers for the colour matrices that it converts. Recorders write others by mistake.
_MATRICES = {0, 1, 4, 5, 6, 7, 9}
_UNSPECIFIED = 2
_DAMAGED = f"{CUT_SHORT} or damaged: no frame of the video can be read"

type _Packet = av.Packet[av.VideoStream]


def read_frames(content: Content) -> Iterator[Picture]:
    with _opened(content) as clip:
        clip.skip_dispensable()
        last = -1
        for time, frame in clip.frames(clip.packets()):
            if (slot := math.floor(time * SAMPLES_PER_SECOND)) > last:
                last = slot
                yield clip.picture(frame, time)
        if last < 0:
            raise content.refusal(_DAMAGED)
        # Either sign alone is innocent: sound can outlast the picture, and recorders pad files.
        if last / SAMPLES_PER_SECOND < clip.length - 2 and content.stops_before(content.check()):
            raise content.refusal(CUT_SHORT)


def screen(content: Content) -> None:
    with _opened(content):
        pass


def read_frame(content: Content, time: float) -> Picture:
    """The first frame at `time` or after it."""
    with _opened(content) as clip:
        picture = clip.first_from(time, 0) if clip.seek(time) else None
        if picture and picture.time == round(time, 3):
            return picture
    # Without an index, reading the packets up to a key frame is still far cheaper than decoding.
    with _opened(content) as clip:
        skip = 0
        for number, packet in enumerate(clip.packets()):
            if packet.is_keyframe and packet.pts is not None:
                # Frames just after a key frame may still lean on those before it.
                if clip.seconds(packet.pts) > time - 1:
                    break
                skip = number
    with _opened(content) as clip:
        if picture := clip.first_from(time, skip):
            return picture
    raise content.refusal(f"the video has no frame at {time:g} s")


@contextmanager
def _opened(content: Content) -> Iterator[_Clip]:
    name = video_container(content.read(HEAD_BYTES))
    # With no protocol allowed, nothing in the file can make FFmpeg open another.
    options = {"protocol_whitelist": "none", "max_pixels": str(limits.VIDEO_PIXELS)}
    with content.open() as stream:
        try:
            with av.open(stream, "r", format=name, options=options) as container:
                yield _Clip(content, container, name in _INDEXED)
        except (av.FFmpegError, OSError) as error:
            raise content.refusal(_DAMAGED) from error


class _Clip:
    def __init__(self, content: Content, container: InputContainer, indexed: bool) -> None:
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if not stream.disposition & cover]
        if not streams:
            raise content.refusal("it holds no video, or is cut short")
        if not (streams := [stream for stream in streams if stream.cctx]):
            raise content.refusal("its video codec cannot be read: export it as MP4 with H.264")
        stream = max(streams, key=lambda stream: stream.cctx.width * stream.cctx.height)
        content.check_pixels(stream.cctx.width, stream.cctx.height, limits.VIDEO_PIXELS)
        if not stream.cctx.width:
            # Some decoders answer a frame past `max_pixels` by forgetting its size.
            raise content.refusal(
                f"{CUT_SHORT}, damaged, or has frames past the limit of "
                f"{limits.VIDEO_PIXELS // 10**6} million pixels"
            )
        entries = stream.index_entries
        if len(entries) and entries[-1].pos + entries[-1].size > content.check():
            raise content.refusal(CUT_SHORT)
        self._content, self._container, self._stream = content, container, stream
        self._indexed = indexed
        self._tick = float(stream.time_base)
        self._reformatter = VideoReformatter()
        # Other containers have no stated length, only a guess from clocks that may jump.
        stated = (container.duration or 0) if indexed or stream.frames else 0
        # Matroska states when it ends, and a clip keeps the clock of the recording it came from.
        self.length = (stated - max(0, container.start_time or 0)) / av.time_base
        self._check_length(self.length)
        stream.cctx.thread_type = "AUTO"
        # Each thread holds frames of its own.
        stream.cctx.thread_count = 4
        stream.cctx.options = {"max_pixels": str(limits.VIDEO_PIXELS)}

    def skip_dispensable(self) -> None:
        """Leave undecoded the frames that no other depends on, if there are plenty besides."""
        if (self._stream.guessed_rate or 0) >= 5 * SAMPLES_PER_SECOND:
            self._stream.cctx.skip_frame = "NONREF"

    def seconds(self, stamp: int) -> float:
        return round((stamp - (self._stream.start_time or 0)) * self._tick, 3)

    def seek(self, time: float) -> bool:
        """Go to a key frame before `time`, if the file has an index of them."""
        if not self._indexed or not 0 <= time <= limits.VIDEO_SECONDS:
            return False
        try:
            stamp = (self._stream.start_time or 0) + round(time / self._tick)
            self._container.seek(stamp, stream=self._stream)
        except av.FFmpegError:
            return False
        return True

    def packets(self) -> Iterator[_Packet]:
        """Packets on a clock that only runs forward.

        A bare stream has no clock, and a recorder's restarts or jumps where clips were joined.
        """
        step = max(1, round(1 / (float(self._stream.guessed_rate or 25) * self._tick)))
        shift, last = 0, None
        for packet in self._container.demux(self._stream):
            if packet.size and not self._indexed:
                stamp = packet.pts if packet.pts is not None else packet.dts
                due = (self._stream.start_time or 0) if last is None else last + step
                if stamp is not None and not -0.5 < (stamp + shift - due) * self._tick < 600:
                    shift = due - stamp
                packet.pts = packet.dts = last = due if stamp is None else stamp + shift
            yield packet

    def frames(self, packets: Iterable[_Packet]) -> Iterator[tuple[float, av.VideoFrame]]:
        for packet in packets:
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                if isinstance(error, MemoryError):
                    raise
                # Recorders drop and mangle packets; players carry on with the next.
                continue
            for frame in frames:
                if frame.pts is not None:
                    self._check_length(time := self.seconds(frame.pts))
                    yield time, frame

    def first_from(self, time: float, skip: int) -> Picture | None:
        time, later = round(time, 3), []
        for found, frame in self.frames(islice(self.packets(), skip, None)):
            if found >= time:
                later.append((found, frame))
            if found == time or len(later) > _REORDERED:
                break
        if not later:
            return None
        found, frame = min(later, key=lambda timed: timed[0])
        return self.picture(frame, found)

    def picture(self, frame: av.VideoFrame, time: float) -> Picture:
        # Recorders store half-width frames, and say that their pixels are twice as wide.
        aspect = min(max(float(self._stream.sample_aspect_ratio or 1), 0.25), 4)
        size = max(1, round(frame.width * aspect)), frame.height
        pixels = _pixels(frame, size, WORKING_SIDE / max(size), self._reformatter)
        upright = size[::-1] if _display(frame)[0] else size
        return Picture(pixels, upright, time=time, enlarge=partial(_pixels, frame, size))

    def _check_length(self, seconds: float) -> None:
        if seconds > limits.VIDEO_SECONDS:
            raise self._content.refusal(
                f"the video is longer than the limit of {limits.VIDEO_SECONDS / 3600:g} hours: "
                "cut out the part that matters"
            )


def _pixels(
    frame: av.VideoFrame,
    size: tuple[int, int],
    scale: float,
    reformatter: VideoReformatter | None = None,
) -> Pixels:
    width, height = (math.ceil(length / max(1, int(1 / scale))) for length in size)
    if frame.colorspace not in _MATRICES:
        frame.colorspace = _UNSPECIFIED
    rgb = (reformatter or VideoReformatter()).reformat(
        frame, width, height, "rgb24", interpolation="AREA", threads=1
    )
    pixels = np.asarray(rgb.to_ndarray(), np.uint8)
    sideways, across, down = _display(frame)
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if sideways else pixels)[::down, ::across])


def _display(frame: av.VideoFrame) -> tuple[bool, int, int]:
    """The rotation tag: whether the axes swap, then the direction across and down."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    # It takes (x, y) to (a x + c y, b x + d y).
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    return sideways, -1 if across < 0 else 1, -1 if down < 0 else 1
