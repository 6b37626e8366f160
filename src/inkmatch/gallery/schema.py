"""The tables, in SQL that SQLite and PostgreSQL share. A change here needs a migration.

Whatever identifies a person lies on a shelf (see `shelves`), and the other tables point to it by a
column that ends in `_id`. A column named `key` holds a keyed digest by which such a value is found.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0002"

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# Only a primary key spelt INTEGER is SQLite's own row number, and it has 64 bits there.
Id = BigInteger().with_variant(Integer(), "sqlite")


def now() -> str:
    """Times are stored as ISO 8601 text in UTC, which reads back the same from any database."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def primary(name: str, kind: Any = Id, *parent: ForeignKey) -> Column[Any]:
    return Column(name, kind, *parent, primary_key=True, autoincrement=False)


def required(name: str, kind: Any = Id, *parent: ForeignKey, **options: Any) -> Column[Any]:
    return Column(name, kind, *parent, nullable=False, **options)


def _shelf(name: str, kind: Any) -> Table:
    return Table(name, metadata, primary("id"), required("wiped", Boolean), required("value", kind))


names = _shelf("names", Text)
texts = _shelf("texts", Text)
blobs = _shelf("blobs", LargeBinary)

settings = Table("settings", metadata, primary("name", Text), required("value", Text))
counters = Table("counters", metadata, primary("name", Text), required("value"))

subjects = Table(
    "subjects",
    metadata,
    primary("id"),
    required("key", LargeBinary, unique=True),
    required("name_id"),
)

images = Table(
    "images",
    metadata,
    primary("id"),
    required("subject_id", Id, ForeignKey("subjects.id")),
    required("sha256", Text, index=True),
    required("size"),
    required("path_key", LargeBinary, index=True),
    required("path_id"),
    required("enrolled", Text),
    UniqueConstraint("subject_id", "sha256"),
)

# The kinds and boxes that an image was enrolled with, so that a repeat needs no detection.
requests = Table(
    "requests",
    metadata,
    primary("image_id", Id, ForeignKey("images.id")),
    primary("request", Text),
)

marks = Table(
    "marks",
    metadata,
    primary("id"),
    required("image_id", Id, ForeignKey("images.id"), index=True),
    required("kind", Text),
    *(required(edge, Integer) for edge in ("x1", "y1", "x2", "y2")),
    required("origin", Text),
    required("score", Double),
    required("page", Integer),
    Column("time", Double),
    required("landmarks", JSON),
    Column("sketch_type", Text),
    required("thumbnail_id"),
    required("thumbnail_checksum"),
)

fields = Table("fields", metadata, primary("id"), required("name", Text, unique=True))

details = Table(
    "details",
    metadata,
    primary("mark_id", Id, ForeignKey("marks.id")),
    primary("field_id", Id, ForeignKey("fields.id")),
    required("value_id"),
    Index(None, "field_id", "mark_id", "value_id"),
)

# The codes of one kind under one version of its encoder. Only codes of one space are compared.
spaces = Table(
    "spaces",
    metadata,
    primary("id"),
    required("kind", Text),
    required("version", Text),
    required("marks"),
    required("slots"),
    required("changes"),
    required("token"),
    UniqueConstraint("kind", "version"),
)

encodings = Table(
    "encodings",
    metadata,
    primary("mark_id", Id, ForeignKey("marks.id")),
    primary("space_id", Id, ForeignKey("spaces.id")),
    required("slot"),
    required("slots", Integer),
    required("codes_id"),
    required("features_id"),
    required("checksum"),
)

# Which slots were filled or emptied, in order. The random token tells this history from another.
changes = Table(
    "changes",
    metadata,
    primary("space_id", Id, ForeignKey("spaces.id")),
    primary("number"),
    required("mark_id"),
    required("slot"),
    required("slots", Integer),
    required("token"),
)

# Files that may lie among the originals with no record: about to be enrolled, or just erased.
loose = Table("loose", metadata, primary("sha256", Text), Column("held_until", Double))

erased = Table(
    "erased",
    metadata,
    primary("number"),
    required("image_id"),
    required("key", LargeBinary, index=True),
)

audit = Table(
    "audit",
    metadata,
    primary("number"),
    required("at", Text),
    required("action", Text),
    required("actor", Text),
    required("interface", Text),
    Column("case_reference", Text),
    Column("content_id", Id),
    required("seal", Text),
    required("link", Text),
    Index(None, "actor", "number"),
    Index(None, "case_reference", "number"),
)

audit_images = Table("audit_images", metadata, primary("image_id"), primary("number"))

searches = Table(
    "searches",
    metadata,
    primary("id"),
    required("case_reference", Text, index=True),
    required("at", Text),
    required("examiner", Text),
    required("kind", Text),
    required("among", Text),
    required("candidates", Integer),
    required("stands_out", Boolean),
    required("content_id"),
    required("watched", Boolean, index=True),
    required("flagged", Boolean, index=True),
    # The encoder of its probes, and how many slots of that space they have been compared with.
    required("version", Text),
    required("seen"),
)

query_files = Table(
    "query_files",
    metadata,
    primary("search_id", Id, ForeignKey("searches.id")),
    primary("view", Integer),
    Column("sha256", Text, index=True),
    Column("name_id", Id),
)

probes = Table(
    "probes",
    metadata,
    primary("search_id", Id, ForeignKey("searches.id")),
    primary("number", Integer),
    required("codes_id"),
    required("features_id"),
)

# A saved candidate. Erasure leaves only its rank.
leads = Table(
    "leads",
    metadata,
    primary("search_id", Id, ForeignKey("searches.id")),
    primary("rank", Integer),
    Column("image_id", Id, index=True),
    Column("mark_id", Id),
    Column("content_id", Id),
    Column("added", Text),
)

decisions = Table(
    "decisions",
    metadata,
    primary("id"),
    required("search_id", Id, ForeignKey("searches.id"), index=True),
    required("rank", Integer),
    required("examiner", Text),
    required("at", Text),
    required("verdict", Text),
    required("blind", Boolean),
    required("note_id"),
)

# The examiners who have seen other examiners' decisions on a search.
reveals = Table(
    "reveals",
    metadata,
    primary("search_id", Id, ForeignKey("searches.id")),
    primary("examiner", Text),
)

# The workstation's users. `key` is the name as it is compared; `password` is an Argon2 hash.
accounts = Table(
    "accounts",
    metadata,
    primary("name", Text),
    required("key", Text, unique=True),
    required("roles", JSON),
    Column("password", Text),
    required("disabled", Boolean),
)

# Browser sessions, API tokens and one-time links, each known only by its secret's digest.
credentials = Table(
    "credentials",
    metadata,
    primary("id"),
    required("digest", Text, unique=True),
    required("home", Text),
    required("purpose", Text),
    Column("account", Text, ForeignKey("accounts.name")),
    required("label", Text),
    required("created", Text),
    Column("expires", Text),
)
