"""Several pictures of one tattoo as one query."""

from collections.abc import Sequence


def fuse(scores: Sequence[float]) -> float:
    """One subject's score, from its best score against each picture.

    Agreement between pictures lifts a subject above one that a single picture happens to like.
    The result never exceeds the best score, so the chance of a stranger is never understated.
    """
    return 0.5 * max(scores) + 0.5 * sum(scores) / len(scores)
