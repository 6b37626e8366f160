"""What an account may do. Importing this loads no library, so the command line stays quick."""

from enum import StrEnum


class Role(StrEnum):
    """Every role may browse the subjects. An administrator may do everything."""

    EXAMINER = "examiner"
    ENROLLER = "enroller"
    ADMINISTRATOR = "administrator"
