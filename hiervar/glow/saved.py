"""Trained models as versioned JSON."""

import warnings
from abc import ABC, abstractmethod
from datetime import date
from typing import Any, ClassVar, Self

from hiervar.base.errors import InputError
from hiervar.base.staging import whole_file
from hiervar.base.version import __version__
from hiervar.io.files import FilePath, existing_file, read_json, write_json

FORMAT_VERSION = 1
_COMMANDS = {"effect-sizes": "train-b", "importance": "train-pi"}


class SavedModel(ABC):
    """A model that is kept as a JSON record of its `KIND`."""

    KIND: ClassVar[str]

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the model as plain values."""

    @classmethod
    @abstractmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        """Rebuild a model from `to_dict`."""

    def _header(self) -> dict[str, Any]:
        return {"kind": self.KIND, "format_version": FORMAT_VERSION, "hiervar_version": __version__}

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the model as JSON."""
        with whole_file(path, overwrite=overwrite) as scratch:
            write_json({"date": date.today().isoformat()} | self.to_dict(), scratch)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a model that `save` wrote, if this version of hiervar understands it."""
        record = read_json(existing_file(path))
        found = record.get("kind") if isinstance(record, dict) else None
        advice = f"Make one with: hiervar glow {_COMMANDS[cls.KIND]}"
        if found != cls.KIND or not isinstance(record.get("format_version"), int):
            other = f" but an {found} model" if found != cls.KIND and found in list(_COMMANDS) else ""
            raise InputError(f"{path} is not an {cls.KIND} model{other}. {advice}")
        version, made_by = record["format_version"], record.get("hiervar_version")
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, newer than hiervar {__version__}. Upgrade hiervar.")
        try:
            model = cls.from_dict(record)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). {advice}") from error
        if made_by != __version__:
            warnings.warn(f"{path} was saved by hiervar {made_by}, and this is {__version__}.", stacklevel=2)
        return model
