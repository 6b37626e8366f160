"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), autoincrement=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("password", sa.Text(), nullable=True),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_accounts")),
        sa.UniqueConstraint("key", name=op.f("uq_accounts_key")),
    )
    op.create_table(
        "audit",
        sa.Column("number", Id, autoincrement=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("interface", sa.Text(), nullable=False),
        sa.Column("case_reference", sa.Text(), nullable=True),
        sa.Column("content_id", Id, nullable=True),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_actor_number"), "audit", ["actor", "number"], unique=False)
    op.create_index(
        op.f("ix_audit_case_reference_number"), "audit", ["case_reference", "number"], unique=False
    )
    op.create_table(
        "audit_images",
        sa.Column("image_id", Id, autoincrement=False),
        sa.Column("number", Id, autoincrement=False),
        sa.PrimaryKeyConstraint("image_id", "number", name=op.f("pk_audit_images")),
    )
    op.create_table(
        "blobs",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("wiped", sa.Boolean(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blobs")),
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), autoincrement=False),
        sa.Column("value", Id, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_counters")),
    )
    op.create_table(
        "erased",
        sa.Column("number", Id, autoincrement=False),
        sa.Column("image_id", Id, nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_erased")),
    )
    op.create_index(op.f("ix_erased_key"), "erased", ["key"], unique=False)
    op.create_table(
        "fields",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fields")),
        sa.UniqueConstraint("name", name=op.f("uq_fields_name")),
    )
    op.create_table(
        "loose",
        sa.Column("sha256", sa.Text(), autoincrement=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_loose")),
    )
    op.create_table(
        "names",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("wiped", sa.Boolean(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_names")),
    )
    op.create_table(
        "searches",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("case_reference", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("examiner", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("among", sa.Text(), nullable=False),
        sa.Column("candidates", sa.Integer(), nullable=False),
        sa.Column("stands_out", sa.Boolean(), nullable=False),
        sa.Column("content_id", Id, nullable=False),
        sa.Column("watched", sa.Boolean(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("seen", Id, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_searches")),
    )
    op.create_index(
        op.f("ix_searches_case_reference"), "searches", ["case_reference"], unique=False
    )
    op.create_index(op.f("ix_searches_flagged"), "searches", ["flagged"], unique=False)
    op.create_index(op.f("ix_searches_watched"), "searches", ["watched"], unique=False)
    op.create_table(
        "settings",
        sa.Column("name", sa.Text(), autoincrement=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_settings")),
    )
    op.create_table(
        "spaces",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("marks", Id, nullable=False),
        sa.Column("slots", Id, nullable=False),
        sa.Column("changes", Id, nullable=False),
        sa.Column("token", Id, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spaces")),
        sa.UniqueConstraint("kind", "version", name=op.f("uq_spaces_kind_version")),
    )
    op.create_table(
        "subjects",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("name_id", Id, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_subjects")),
        sa.UniqueConstraint("key", name=op.f("uq_subjects_key")),
    )
    op.create_table(
        "texts",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("wiped", sa.Boolean(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_texts")),
    )
    op.create_table(
        "changes",
        sa.Column("space_id", Id, autoincrement=False),
        sa.Column("number", Id, autoincrement=False),
        sa.Column("mark_id", Id, nullable=False),
        sa.Column("slot", Id, nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("token", Id, nullable=False),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name=op.f("fk_changes_space_id")),
        sa.PrimaryKeyConstraint("space_id", "number", name=op.f("pk_changes")),
    )
    op.create_table(
        "credentials",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("home", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created", sa.Text(), nullable=False),
        sa.Column("expires", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["account"], ["accounts.name"], name=op.f("fk_credentials_account")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_credentials")),
        sa.UniqueConstraint("digest", name=op.f("uq_credentials_digest")),
    )
    op.create_table(
        "decisions",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("search_id", Id, nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("examiner", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("note_id", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["search_id"], ["searches.id"], name=op.f("fk_decisions_search_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decisions")),
    )
    op.create_index(op.f("ix_decisions_search_id"), "decisions", ["search_id"], unique=False)
    op.create_table(
        "images",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("subject_id", Id, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", Id, nullable=False),
        sa.Column("path_key", sa.LargeBinary(), nullable=False),
        sa.Column("path_id", Id, nullable=False),
        sa.Column("enrolled", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["subject_id"], ["subjects.id"], name=op.f("fk_images_subject_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_images")),
        sa.UniqueConstraint("subject_id", "sha256", name=op.f("uq_images_subject_id_sha256")),
    )
    op.create_index(op.f("ix_images_path_key"), "images", ["path_key"], unique=False)
    op.create_index(op.f("ix_images_sha256"), "images", ["sha256"], unique=False)
    op.create_table(
        "leads",
        sa.Column("search_id", Id, autoincrement=False),
        sa.Column("rank", sa.Integer(), autoincrement=False),
        sa.Column("image_id", Id, nullable=True),
        sa.Column("mark_id", Id, nullable=True),
        sa.Column("content_id", Id, nullable=True),
        sa.Column("added", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["search_id"], ["searches.id"], name=op.f("fk_leads_search_id")),
        sa.PrimaryKeyConstraint("search_id", "rank", name=op.f("pk_leads")),
    )
    op.create_index(op.f("ix_leads_image_id"), "leads", ["image_id"], unique=False)
    op.create_table(
        "probes",
        sa.Column("search_id", Id, autoincrement=False),
        sa.Column("number", sa.Integer(), autoincrement=False),
        sa.Column("codes_id", Id, nullable=False),
        sa.Column("features_id", Id, nullable=False),
        sa.ForeignKeyConstraint(["search_id"], ["searches.id"], name=op.f("fk_probes_search_id")),
        sa.PrimaryKeyConstraint("search_id", "number", name=op.f("pk_probes")),
    )
    op.create_table(
        "query_files",
        sa.Column("search_id", Id, autoincrement=False),
        sa.Column("view", sa.Integer(), autoincrement=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("name_id", Id, nullable=True),
        sa.ForeignKeyConstraint(
            ["search_id"], ["searches.id"], name=op.f("fk_query_files_search_id")
        ),
        sa.PrimaryKeyConstraint("search_id", "view", name=op.f("pk_query_files")),
    )
    op.create_index(op.f("ix_query_files_sha256"), "query_files", ["sha256"], unique=False)
    op.create_table(
        "reveals",
        sa.Column("search_id", Id, autoincrement=False),
        sa.Column("examiner", sa.Text(), autoincrement=False),
        sa.ForeignKeyConstraint(["search_id"], ["searches.id"], name=op.f("fk_reveals_search_id")),
        sa.PrimaryKeyConstraint("search_id", "examiner", name=op.f("pk_reveals")),
    )
    op.create_table(
        "marks",
        sa.Column("id", Id, autoincrement=False),
        sa.Column("image_id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("x1", sa.Integer(), nullable=False),
        sa.Column("y1", sa.Integer(), nullable=False),
        sa.Column("x2", sa.Integer(), nullable=False),
        sa.Column("y2", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("page", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double(), nullable=True),
        sa.Column("landmarks", sa.JSON(), nullable=False),
        sa.Column("sketch_type", sa.Text(), nullable=True),
        sa.Column("thumbnail_id", Id, nullable=False),
        sa.Column("thumbnail_checksum", Id, nullable=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_marks_image_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_marks")),
    )
    op.create_index(op.f("ix_marks_image_id"), "marks", ["image_id"], unique=False)
    op.create_table(
        "requests",
        sa.Column("image_id", Id, autoincrement=False),
        sa.Column("request", sa.Text(), autoincrement=False),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name=op.f("fk_requests_image_id")),
        sa.PrimaryKeyConstraint("image_id", "request", name=op.f("pk_requests")),
    )
    op.create_table(
        "details",
        sa.Column("mark_id", Id, autoincrement=False),
        sa.Column("field_id", Id, autoincrement=False),
        sa.Column("value_id", Id, nullable=False),
        sa.ForeignKeyConstraint(["field_id"], ["fields.id"], name=op.f("fk_details_field_id")),
        sa.ForeignKeyConstraint(["mark_id"], ["marks.id"], name=op.f("fk_details_mark_id")),
        sa.PrimaryKeyConstraint("mark_id", "field_id", name=op.f("pk_details")),
    )
    op.create_index(
        op.f("ix_details_field_id_mark_id_value_id"),
        "details",
        ["field_id", "mark_id", "value_id"],
        unique=False,
    )
    op.create_table(
        "encodings",
        sa.Column("mark_id", Id, autoincrement=False),
        sa.Column("space_id", Id, autoincrement=False),
        sa.Column("slot", Id, nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("codes_id", Id, nullable=False),
        sa.Column("features_id", Id, nullable=False),
        sa.Column("checksum", Id, nullable=False),
        sa.ForeignKeyConstraint(["mark_id"], ["marks.id"], name=op.f("fk_encodings_mark_id")),
        sa.ForeignKeyConstraint(["space_id"], ["spaces.id"], name=op.f("fk_encodings_space_id")),
        sa.PrimaryKeyConstraint("mark_id", "space_id", name=op.f("pk_encodings")),
    )
