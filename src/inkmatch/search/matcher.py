"""What differs between kinds of search. All else is shared by tattoos and faces."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from inkmatch.marks import Comparison, Hint, Kind, Probe
from inkmatch.media.picture import Picture


class Matcher(Protocol):
    @property
    def kind(self) -> Kind:
        """The kind of enrolled mark that is searched."""

    @property
    def top(self) -> int:
        """How many candidates a search gives by default."""

    def probes(self, picture: Picture, hint: Hint) -> list[Probe]:
        """The marks of a query picture: at least one, guessed if need be."""

    def shortlist_size(self, marks: int) -> int:
        """How many of a gallery's `marks` are worth comparing with one probe."""

    def compare(self, probe: Probe, features: Sequence[bytes]) -> list[Comparison]:
        """One comparison for each enrolled mark's `Encoding.features`, independent of the rest."""


@runtime_checkable
class Screener(Protocol):
    """A matcher with a quick look that picks its shortlist from a longer list of near codes."""

    def screened_size(self, marks: int) -> int:
        """How many of a gallery's `marks` are worth a quick look for one probe."""

    def screen(self, probe: Probe, features: Sequence[bytes]) -> list[float]:
        """Each enrolled mark's promise, on no fixed scale, and independent of the rest."""
