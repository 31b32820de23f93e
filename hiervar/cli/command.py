"""Make a Typer command of a function whose arguments are groups of options."""

from collections.abc import Callable
from dataclasses import fields
from inspect import Parameter, Signature, signature
from typing import Any

import typer

from hiervar.errors import InputError


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the function's dataclass arguments as an option, and end a user's error with one message."""
    groups = {name: parameter.annotation for name, parameter in signature(function, eval_str=True).parameters.items()}

    def command(**values: Any) -> None:
        try:
            function(
                **{name: group(**{f.name: values[f.name] for f in fields(group)}) for name, group in groups.items()}
            )
        except BrokenPipeError:
            raise  # as in `hiervar run ... | head`, which Typer ends in silence
        except (InputError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(1) from error

    options = [
        p.replace(kind=Parameter.KEYWORD_ONLY) for g in groups.values() for p in signature(g).parameters.values()
    ]
    command.__signature__ = Signature(options)  # type: ignore[attr-defined]
    command.__annotations__ = {option.name: option.annotation for option in options}
    command.__name__, command.__doc__ = function.__name__, function.__doc__
    return command
