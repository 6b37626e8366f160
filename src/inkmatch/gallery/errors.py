"""What can go wrong with a gallery, as opposed to one of its inputs."""

from inkmatch.errors import InkmatchError, UsageError


class NotFoundError(UsageError):
    """The gallery, or the subject, image, mark or search that a call names, does not exist."""


class GalleryError(InkmatchError):
    """The gallery cannot be read or written. What it had acknowledged is not affected."""
