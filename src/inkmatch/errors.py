"""The errors that inkmatch raises on purpose. Each message names the input and the cause."""


class InkmatchError(Exception):
    """The base of every error that is meant to be shown to the user as it is."""


class InputError(InkmatchError):
    """One input cannot be used. The other inputs of the same call can go on."""

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class UsageError(InkmatchError):
    """The call itself is wrong, so nothing was done."""


class ModelError(InkmatchError):
    """The backbone or the trained weights cannot be fetched or loaded."""
