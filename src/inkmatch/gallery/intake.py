"""Writes new images and marks, many to a statement."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from inkmatch.gallery import catalogue, counters, schema, shelves, spaces
from inkmatch.gallery.analysis import NewMark
from inkmatch.gallery.database import insert_all
from inkmatch.gallery.inputs import checked_name, storable
from inkmatch.gallery.store import Store
from inkmatch.marks import Detection, Encoding, Kind
from inkmatch.media.tables import field_name
from inkmatch.search.engine import Engine


@dataclass(frozen=True, slots=True)
class NewImage:
    subject: str
    path: str
    sha256: str
    size: int


def add_images(store: Store, db: Connection, new: Sequence[NewImage]) -> range:
    """Adds images without marks, and those of their subjects that are new."""
    subject_ids = {
        name: catalogue.find_subject(store, db, name)
        for name in dict.fromkeys(image.subject for image in new)
    }
    unknown = [name for name, id in subject_ids.items() if id is None]
    subject_ids.update(zip(unknown, counters.take(db, "subject", len(unknown)), strict=True))
    subject_rows = [
        {"id": subject_ids[name], "key": store.key("subject", name), "name_id": name_id}
        for name, name_id in zip(unknown, shelves.put(db, schema.names, unknown), strict=True)
    ]
    insert_all(db, schema.subjects, subject_rows)
    ids = counters.take(db, "image", len(new))
    path_ids = shelves.put(db, schema.texts, [image.path for image in new])
    image_rows = [
        {
            "id": id,
            "subject_id": subject_ids[image.subject],
            "sha256": image.sha256,
            "size": image.size,
            "path_key": store.key("path", image.path),
            "path_id": path_id,
            "enrolled": schema.now(),
        }
        for id, path_id, image in zip(ids, path_ids, new, strict=True)
    ]
    insert_all(db, schema.images, image_rows)
    counters.add(db, "subjects", len(unknown))
    counters.add(db, "images", len(new))
    return ids


def add_marks(db: Connection, engine: Engine, new: Sequence[tuple[int, NewMark]]) -> range:
    """Adds marks, each given with its image's identifier."""
    ids = counters.take(db, "mark", len(new))
    thumbnail_ids = shelves.put(db, schema.blobs, [mark.thumbnail for _, mark in new])
    rows = []
    by_kind: dict[Kind, dict[int, Encoding]] = defaultdict(dict)
    for id, thumbnail_id, (image_id, mark) in zip(ids, thumbnail_ids, new, strict=True):
        place = {"id": id, "image_id": image_id, "page": mark.page, "time": mark.time}
        rows.append(place | mark_columns(mark, thumbnail_id))
        by_kind[mark.detection.kind][id] = mark.encoding
    insert_all(db, schema.marks, rows)
    add_details(db, {id: mark.metadata for id, (_, mark) in zip(ids, new, strict=True)})
    for kind, encoded in by_kind.items():
        version = engine.version(kind)
        spaces.whole(db, kind, version)
        spaces.add(db, kind, version, encoded)
        counters.add(db, kind, len(encoded))
    return ids


def mark_columns(mark: NewMark, thumbnail_id: int) -> dict[str, Any]:
    thumbnail = {"thumbnail_id": thumbnail_id, "thumbnail_checksum": zlib.crc32(mark.thumbnail)}
    return detection_columns(mark.detection) | thumbnail


def detection_columns(detection: Detection) -> dict[str, Any]:
    return {edge: int(value) for edge, value in detection.box._asdict().items()} | {
        "kind": detection.kind.value,
        "origin": detection.origin.value,
        "score": float(detection.score),
        "landmarks": [[float(x), float(y)] for x, y in detection.landmarks],
        "sketch_type": detection.sketch_type and detection.sketch_type.value,
    }


def tidy(metadata: Mapping[str, object]) -> dict[str, str]:
    """Details as they are stored: one spelling of each name, and text for a value."""
    return {
        checked_name(field_name(name), "a field's name"): (
            "" if value is None else storable(str(value))
        )
        for name, value in metadata.items()
    }


def add_details(db: Connection, by_mark: Mapping[int, Mapping[str, str]]) -> None:
    cells = [
        (mark_id, name, value)
        for mark_id, metadata in by_mark.items()
        for name, value in tidy(metadata).items()
        if value.strip()
    ]
    if not cells:
        return
    field_ids = _field_ids(db, (name for _, name, _ in cells))
    value_ids = shelves.put(db, schema.texts, [value for *_, value in cells])
    rows = [
        {"mark_id": mark_id, "field_id": field_ids[name], "value_id": value_id}
        for (mark_id, name, _), value_id in zip(cells, value_ids, strict=True)
    ]
    insert_all(db, schema.details, rows)


def _field_ids(db: Connection, wanted: Iterable[str]) -> dict[str, int]:
    known = {row.name: row.id for row in db.execute(select(schema.fields))}
    unknown = [name for name in dict.fromkeys(wanted) if name not in known]
    added = dict(zip(unknown, counters.take(db, "field", len(unknown)), strict=True))
    insert_all(db, schema.fields, [{"id": id, "name": name} for name, id in added.items()])
    return known | added
