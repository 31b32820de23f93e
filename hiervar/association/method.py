"""An entry in a registry of tests."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from hiervar.base.errors import InputError
from hiervar.null.family import NullModel


@dataclass(frozen=True)
class Method[Data, Result]:
    """A test, and the families of traits that it serves. One that needs only U and V serves all, and names none.

    A test that `needs_people` cannot be run on summaries.
    """

    label: str
    run: Callable[[Data], Result]
    families: Collection[str] = ()
    needs_people: bool = False

    def serves(self, null: NullModel) -> bool:
        return not self.families or null.family.name in self.families

    def require(self, null: NullModel) -> None:
        """Refuse a null model that this test does not serve."""
        if not self.serves(null):
            needed = " or ".join(f"a {name} trait" for name in self.families)
            raise InputError(f"{self.label} needs {needed}, but the null model's is {null.family.name}.")
