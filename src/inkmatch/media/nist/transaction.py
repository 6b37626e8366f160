"""A transaction's records, whichever its encoding."""

from inkmatch.media import limits
from inkmatch.media.content import Content
from inkmatch.media.formats import HEAD_BYTES, is_markup
from inkmatch.media.nist import niem, traditional
from inkmatch.media.nist.records import Record


def read_records(content: Content, kind: int) -> list[Record]:
    """The records of one type, in the file's order."""
    content.check(limits.FILE_BYTES)
    read = niem.read_records if is_markup(content.read(HEAD_BYTES)) else traditional.read_records
    return [record for record in read(content) if record.type == kind]
