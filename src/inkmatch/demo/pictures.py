"""The drawn pictures as files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from inkmatch.demo import faces, tattoos
from inkmatch.media.picture import Pixels


@dataclass(frozen=True, slots=True)
class Pictures:
    """Draws each picture into `folder` when it is first asked for. A seed stands for one person."""

    folder: Path

    def tattoo(self, seed: int, view: int = 0) -> Path:
        name = f"tattoo-{seed:03}" + (f"-view-{view}" if view else "")
        return self._file(name, lambda: tattoos.photo(seed, view)[0])

    def tattoo_sketch(self, seed: int) -> Path:
        return self._file(f"tattoo-{seed:03}-sketch", lambda: tattoos.sketch(seed))

    def bare_skin(self, seed: int) -> Path:
        return self._file(f"skin-{seed:03}", lambda: tattoos.photo(seed, inked=False)[0])

    def face(self, seed: int, view: int = 0) -> Path:
        name = f"face-{seed:03}" + (f"-view-{view}" if view else "")
        return self._file(name, lambda: faces.photo(seed, view)[0])

    def face_sketch(self, seed: int) -> Path:
        return self._file(f"face-{seed:03}-sketch", lambda: faces.sketch(seed))

    def _file(self, name: str, draw: Callable[[], Pixels]) -> Path:
        path = self.folder / f"{name}.jpg"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            # An interrupted run must not leave half a picture for the next one to find.
            partial = self.folder / f".{name}.partial"
            Image.fromarray(draw()).save(partial, "JPEG", quality=92)
            partial.replace(path)
        return path
