"""A transaction's records, in the form that both encodings are read into and written from."""

from dataclasses import dataclass, field
from enum import IntEnum

type Subfields = list[list[str]]

SUBJECT_FIELD = 18
"""Where an export's Type-2 record names the subject."""


class Type1(IntEnum):
    VERSION = 2
    CONTENT = 3
    TRANSACTION_TYPE = 4
    DATE = 5
    DESTINATION = 7
    ORIGIN = 8
    CONTROL_NUMBER = 9
    SCANNING_RESOLUTION = 11
    TRANSMITTING_RESOLUTION = 12
    CHARACTER_SET = 15


class Type10(IntEnum):
    IDC = 2
    IMAGE_TYPE = 3
    AGENCY = 4
    DATE = 5
    WIDTH = 6
    HEIGHT = 7
    SCALE_UNITS = 8
    HORIZONTAL_SCALE = 9
    VERTICAL_SCALE = 10
    COMPRESSION = 11
    COLOUR_SPACE = 12
    ACQUISITION_PROFILE = 13
    COMMENT = 38
    BODY_LOCATION = 40
    SIZE = 41
    DESCRIPTORS = 42
    COLOURS = 43


@dataclass(frozen=True, slots=True)
class Record:
    """A field is a list of subfields, each a list of items. `image` is field 999.

    Fields go by their number, but for those of a Type-2 record in XML, which have only a name.
    """

    type: int
    fields: dict[int | str, Subfields] = field(default_factory=dict)
    image: bytes = b""

    def text(self, key: int | str) -> str:
        """The first item of a field, or nothing."""
        return next(iter(self.column(key, 0)), "")

    def column(self, key: int | str, index: int) -> list[str]:
        """The item at `index` of each subfield."""
        return [items[index] if index < len(items) else "" for items in self.fields.get(key, [])]
