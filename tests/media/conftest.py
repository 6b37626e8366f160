import io

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter


class Files:
    """Makes small files of every kind from pictures that no turn or flip leaves alike."""

    @staticmethod
    def photo(size=(96, 64), seed=0):
        colours = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), dtype=np.uint8)
        blocks = Image.fromarray(colours).resize(size, Image.Resampling.NEAREST)
        return blocks.filter(ImageFilter.BoxBlur(2))

    @staticmethod
    def saved(image, format, **options):
        if format == "HEIF":
            import pillow_heif

            pillow_heif.register_heif_opener()
        stream = io.BytesIO()
        image.save(stream, format, **options)
        return stream.getvalue()

    def pages(self, images, format, **options):
        return self.saved(images[0], format, save_all=True, append_images=images[1:], **options)

    @staticmethod
    def video(images, format="mp4", codec="libx264", rate=12, prepare=None, options=None):
        stream = io.BytesIO()
        stream.name = "clip"
        with av.open(stream, "w", format=format, options=options or {}) as container:
            track = container.add_stream(codec, rate=rate)
            coder = track.cctx
            coder.width, coder.height = images[0].size
            coder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            coder.gop_size, coder.bit_rate = 10, 2_000_000
            if codec == "libx265":
                coder.options = {"x265-params": "log-level=none:pools=none", "preset": "ultrafast"}
            if prepare:
                prepare(track)
            for image in images:
                container.mux(track.encode(av.VideoFrame.from_image(image)))
            container.mux(track.encode())
        return stream.getvalue()

    @staticmethod
    def difference(pixels, image):
        """The mean error of a channel, out of 255."""
        expected = np.asarray(image.convert("RGB"))
        assert pixels.shape == expected.shape and pixels.dtype == np.uint8
        return np.abs(pixels.astype(int) - expected).mean()


@pytest.fixture(scope="session")
def files():
    return Files()
