"""What a file is, going by its first bytes."""

from enum import StrEnum


class Medium(StrEnum):
    IMAGE = "image"
    PDF = "pdf"
    VIDEO = "video"
    NIST = "ansi-nist"
