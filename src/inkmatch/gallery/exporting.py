"""A gallery's contents as files that need no inkmatch: plain ones, or ANSI/NIST transactions."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import batched, chain, count
from pathlib import Path

from sqlalchemy import select

from inkmatch.errors import InputError, UsageError
from inkmatch.gallery import audit, catalogue, schema
from inkmatch.gallery.errors import GalleryError
from inkmatch.gallery.originals import private
from inkmatch.gallery.records import ImageRecord, MarkRecord, Tally
from inkmatch.gallery.store import Store
from inkmatch.marks import Origin
from inkmatch.media.manifest import BOX_COLUMNS
from inkmatch.media.tables import write_table

type _Cells = list[str | int | float | None]

_MANIFEST = ("path", "subject", "kind", *BOX_COLUMNS, "sketch_type")
_MARKS = (*_MANIFEST, "mark", "page", "time", "origin", "sha256", "enrolled", "enrolled_from")
_UNSAFE = re.compile(r"[^\w.-]+")


class ExportFormat(StrEnum):
    FILES = "files"
    NIST = "nist"
    NIST_XML = "nist-xml"


@dataclass(slots=True)
class Export:
    store: Store
    who: audit.Who
    folder: Path
    format: ExportFormat
    agency: str
    done: int = 0
    problems: list[str] = field(default_factory=list)

    def run(self, subjects: Sequence[str]) -> Tally:
        if self.format is not ExportFormat.FILES:
            from inkmatch.media.nist.export import check_header

            check_header(self.agency)
        with self.store.read() as db:
            ids = dict.fromkeys(catalogue.subject_id(self.store, db, name) for name in subjects)
            fields = catalogue.field_names(db)
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise UsageError(f"{self.folder} is not empty; export to a new or empty folder")
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if self.format is ExportFormat.FILES:
                self._write_files(ids, fields)
            else:
                self._write_transactions(ids)
        except OSError as error:
            raise GalleryError(f"{self.folder}: cannot be written: {error.strerror}") from error
        return Tally(self.done, tuple(self.problems))

    def _pages(self, subject_ids: Iterable[int]) -> Iterator[list[ImageRecord]]:
        """Every image if no subject is named. Each is in the audit log before it leaves."""
        conditions = [[schema.images.c.subject_id == id] for id in subject_ids] or [[]]
        for page in chain.from_iterable(catalogue.image_pages(self.store, *c) for c in conditions):
            with self.store.write() as db:
                page = catalogue.images_by_id(db, (image.id for image in page))
                ids = [image.id for image in page]
                event = audit.Event("export", {"format": self.format, "images": ids}, ids)
                audit.record(db, self.who, event)
            yield page

    def _write_files(self, subject_ids: Iterable[int], fields: list[str]) -> None:
        written: set[int] = set()

        def exported() -> Iterator[_Cells]:
            for image in chain.from_iterable(self._pages(subject_ids)):
                if self._write_original(image):
                    written.add(image.id)
                    yield from _manifest_rows(image, fields)

        def listed() -> Iterator[_Cells]:
            for some in batched(sorted(written), 500, strict=False):
                with self.store.read() as db:
                    marks = catalogue.marks_of(db, some).values()
                for image, mark in marks:
                    facts: _Cells = [mark.id, mark.page + 1, mark.time, mark.origin.value]
                    facts += [image.sha256, image.enrolled.isoformat(), image.path]
                    yield [*_placed(image, mark), *facts, *map(mark.metadata.get, fields)]

        write_table(self.folder / "manifest.csv", _header(_MANIFEST, fields), exported())
        write_table(self.folder / "marks.csv", _header(_MARKS, fields), listed())

    def _write_original(self, image: ImageRecord) -> bool:
        try:
            content = self.store.originals.checked(image.sha256, image.path)
        except GalleryError as error:
            self.problems.append(str(error))
            return False
        path = self.folder / _path(image)
        path.parent.mkdir(parents=True, exist_ok=True)
        with content.open() as source, open(path, "xb", opener=private) as target:
            shutil.copyfileobj(source, target)
        self.done += 1
        return True

    def _write_transactions(self, subject_ids: Iterable[int]) -> None:
        from inkmatch.media.nist.export import MOST_IMAGES, Exhibit, write_transaction

        if not subject_ids:
            with self.store.read() as db:
                subject_ids = db.scalars(select(schema.subjects.c.id).order_by("id")).all()
        xml = self.format is ExportFormat.NIST_XML
        for subject_id in subject_ids:
            if not (records := list(chain.from_iterable(self._pages([subject_id])))):
                continue
            subject = records[0].subject
            try:
                exhibits = [
                    Exhibit(original, mark.kind, mark.page, mark.time, mark.metadata)
                    for image in records
                    for original in [self.store.originals.checked(image.sha256, image.path).data]
                    for mark in _exhibited(image)
                ]
                for some in batched(exhibits, MOST_IMAGES, strict=False):
                    data = write_transaction(subject, some, xml=xml, agency=self.agency)
                    self._write_new(_file_name(subject), ".xml" if xml else ".an2", data)
            except (GalleryError, InputError, UsageError) as error:
                self.problems.append(f"subject {subject!r}: {error}")
            else:
                self.done += len(records)

    def _write_new(self, stem: str, suffix: str, data: bytes) -> None:
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        path = next(p for name in names if not (p := self.folder / (name + suffix)).exists())
        with open(path, "xb", opener=private) as file:
            file.write(data)


def _header(ours: Sequence[str], fields: Sequence[str]) -> list[str]:
    return [*ours, *(f"detail_{name}" if name in ours else name for name in fields)]


def _path(image: ImageRecord) -> str:
    name = image.path.replace("\\", "/").rpartition("/")[2]
    return f"images/{_file_name(image.subject)}/{image.id}-{_file_name(name)}"


def _placed(image: ImageRecord, mark: MarkRecord) -> _Cells:
    return [_path(image), image.subject, mark.kind.value, *mark.box, mark.sketch_type]


def _manifest_rows(image: ImageRecord, fields: list[str]) -> list[_Cells]:
    """Rows that enrol the image again. A manifest's box can only lie on a first page."""
    if all(mark.page == 0 and mark.time is None for mark in image.marks):
        return [[*_placed(image, m), *map(m.metadata.get, fields)] for m in image.marks]
    unplaced: _Cells = [None] * (len(BOX_COLUMNS) + 1)
    kinds = {mark.kind.value for mark in image.marks}
    kind = kinds.pop() if len(kinds) == 1 else None
    return [[_path(image), image.subject, kind, *unplaced, *map(image.metadata.get, fields)]]


def _exhibited(image: ImageRecord) -> Iterable[MarkRecord]:
    """One mark for each kind in each picture. A guess beside a real mark is no exhibit."""
    sure = {(mark.page, mark.time) for mark in image.marks if mark.origin is not Origin.GUESSED}
    return {
        (mark.page, mark.time, mark.kind): mark
        for mark in image.marks
        if mark.origin is not Origin.GUESSED or (mark.page, mark.time) not in sure
    }.values()


def _file_name(text: str) -> str:
    """A name that is safe on any system, with the end kept for the extension's sake."""
    return _UNSAFE.sub("_", text)[-50:].strip(".") or "_"
