"""How long work reports its progress: a stage's name, steps done, and steps in all."""

from collections.abc import Callable

type Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
