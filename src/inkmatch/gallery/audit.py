"""The audit log: who did what and when, as a hash chain that survives erasure.

An entry's content is salted and lies apart; the chain holds only its digest, the seal. Erasure
deletes the content with its salt, so the seal then tells nothing and the chain stays whole. The
erasure's own entry lists the entries that it emptied, which tells erasure from tampering.
"""

import hashlib
import json
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, delete, select, update

from inkmatch.gallery import counters, shelves
from inkmatch.gallery.database import insert_all, portions
from inkmatch.gallery.records import AuditEntry
from inkmatch.gallery.schema import audit, audit_images, images, now, texts

ERASE = "erase"

_START = "0" * 64
_CHAINED = ("number", "at", "action", "actor", "interface", "case_reference", "seal")
_LAST = select(audit.c.number, audit.c.link).order_by(audit.c.number.desc()).limit(1)
_ENTRIES = select(audit, texts.c.value.label("content")).outerjoin(
    texts, and_(texts.c.id == audit.c.content_id, ~texts.c.wiped)
)


@dataclass(frozen=True, slots=True)
class Who:
    actor: str
    interface: str
    case: str | None = None


class Event(NamedTuple):
    """Something to record. Its detail is erased along with any of `image_ids`."""

    action: str
    detail: Mapping[str, Any]
    image_ids: Collection[int] = ()


def record(db: Connection, who: Who, *events: Event) -> range:
    """Returns the new entries' numbers."""
    contents = [
        json.dumps({"salt": secrets.token_hex(16), "detail": event.detail}) for event in events
    ]
    content_ids = shelves.put(db, texts, contents)
    numbers = counters.take(db, "entry", len(events))
    last = db.execute(_LAST).first()
    link, rows = last.link if last else _START, []
    for place, event in enumerate(events):
        row = {
            "number": numbers[place],
            "at": now(),
            "action": event.action,
            "actor": who.actor,
            "interface": who.interface,
            "case_reference": who.case,
            "content_id": content_ids[place],
            "seal": _digest(contents[place]),
        }
        link = row["link"] = _link(link, row)
        rows.append(row)
    insert_all(db, audit, rows)
    concerned = [
        {"image_id": image_id, "number": number}
        for number, event in zip(numbers, events, strict=True)
        for image_id in set(event.image_ids)
    ]
    insert_all(db, audit_images, concerned)
    return numbers


def head(db: Connection) -> str:
    last = db.execute(_LAST).first()
    return f"{last.number}:{last.link}" if last else f"0:{_START}"


def entries(
    db: Connection,
    *,
    case: str | None,
    actor: str | None,
    subject_id: int | None,
    before: int | None,
    limit: int,
) -> list[AuditEntry]:
    query = _ENTRIES.order_by(audit.c.number.desc()).limit(limit)
    if case is not None:
        query = query.where(audit.c.case_reference == case)
    if actor is not None:
        query = query.where(audit.c.actor == actor)
    if before is not None:
        query = query.where(audit.c.number < before)
    if subject_id is not None:
        theirs = select(audit_images.c.number).join(images, images.c.id == audit_images.c.image_id)
        query = query.where(audit.c.number.in_(theirs.where(images.c.subject_id == subject_id)))
    return [
        AuditEntry(
            row.number,
            datetime.fromisoformat(row.at),
            row.action,
            row.actor,
            row.interface,
            row.case_reference,
            json.loads(row.content)["detail"] if row.content else None,
            row.link,
        )
        for row in db.execute(query)
    ]


def cases_of(db: Connection, image_ids: Iterable[int]) -> set[str]:
    query = (
        select(audit.c.case_reference)
        .join(audit_images, audit_images.c.number == audit.c.number)
        .where(audit.c.case_reference.is_not(None))
    )
    return {
        case
        for some in portions(image_ids)
        for case in db.scalars(query.where(audit_images.c.image_id.in_(some)))
    }


def forget(db: Connection, image_ids: Sequence[int]) -> list[int]:
    """Erases the content of the images' entries. Returns their numbers."""
    numbers: set[int] = set()
    for some in portions(image_ids):
        links = delete(audit_images).where(audit_images.c.image_id.in_(some))
        numbers.update(db.scalars(links.returning(audit_images.c.number)))
    for some in portions(numbers):
        chosen = audit.c.number.in_(some)
        shelves.wipe(db, texts, db.scalars(select(audit.c.content_id).where(chosen)).all())
        db.execute(update(audit).where(chosen).values(content_id=None))
    return sorted(numbers)


def faults(db: Connection, kept_head: str | None) -> Iterator[str]:
    """A sentence for each place where the log is not as it was written."""
    link, number = _START, 0
    emptied: set[int] = set()
    head_seen = kept_head in (None, f"0:{_START}")
    for row in db.execute(_ENTRIES.order_by(audit.c.number).execution_options(yield_per=1000)):
        if row.number != number + 1:
            yield _removed(number + 1, row.number - 1)
        elif _link(link, row._asdict()) != row.link:
            yield f"audit entry {row.number} was edited"
        if row.content is None:
            emptied.add(row.number)
        elif _digest(str(row.content)) != row.seal:
            yield f"the content of audit entry {row.number} was edited"
        elif row.action == ERASE:
            emptied.difference_update(json.loads(row.content)["detail"].get("entries", ()))
        link, number = row.link, row.number
        head_seen = head_seen or kept_head == f"{number}:{link}"
    for missing in sorted(emptied):
        yield f"the content of audit entry {missing} was removed, and by no erasure"
    if number < (written := counters.last(db, "entry")):
        yield _removed(number + 1, written)
    if not head_seen:
        yield f"the audit log does not contain the head {kept_head}: it was cut off or rewritten"


def _removed(first: int, last: int) -> str:
    if first == last:
        return f"audit entry {first} was removed"
    return f"audit entries {first} to {last} were removed"


def _link(previous: str, row: Mapping[str, Any]) -> str:
    return _digest(json.dumps([previous, *(row[column] for column in _CHAINED)], default=str))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
