"""The `Gallery` API and its storage."""

from inkmatch.gallery.analysis import Found
from inkmatch.gallery.api import Gallery
from inkmatch.gallery.cases import Cases
from inkmatch.gallery.errors import GalleryError, NotFoundError
from inkmatch.gallery.exporting import ExportFormat
from inkmatch.gallery.filters import Filter
from inkmatch.gallery.inputs import Query, Upload, View
from inkmatch.gallery.records import (
    AuditEntry,
    Counts,
    EnrollReport,
    Erasure,
    ImageRecord,
    MarkRecord,
    Outcome,
    Status,
    SubjectSummary,
    Tally,
    Verification,
)
from inkmatch.gallery.results import Candidate, Failure, QueryMark, SearchResult
from inkmatch.gallery.saved import (
    CaseSummary,
    Decision,
    Lead,
    QueryFile,
    SavedSearch,
    SearchSummary,
    Verdict,
)

__all__ = [
    "AuditEntry",
    "Candidate",
    "CaseSummary",
    "Cases",
    "Counts",
    "Decision",
    "EnrollReport",
    "Erasure",
    "ExportFormat",
    "Failure",
    "Filter",
    "Found",
    "Gallery",
    "GalleryError",
    "ImageRecord",
    "Lead",
    "MarkRecord",
    "NotFoundError",
    "Outcome",
    "Query",
    "QueryFile",
    "QueryMark",
    "SavedSearch",
    "SearchResult",
    "SearchSummary",
    "Status",
    "SubjectSummary",
    "Tally",
    "Upload",
    "Verdict",
    "Verification",
    "View",
]
