"""Lets commands share groups of options, and turns our errors into messages and exit codes."""

import functools
import inspect
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

import typer
from typer.core import TyperCommand

from trueerror.errors import Error, InputError


class _EachOptionOnce(TyperCommand):
    """Keeping only the last of `--time year --time month` would answer another question."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for given, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not given.multiple and not getattr(given, "is_flag", False):
                _fail(f"{given.opts[0]} takes one value, but is given {count} times.", 2)
        return super().parse_args(ctx, args)


def command(app: typer.Typer, name: str | None = None) -> Callable[[Callable[..., None]], None]:
    """Registers a function. A parameter whose type is a dataclass becomes that class's options."""

    def register(function: Callable[..., None]) -> None:
        parameters = inspect.signature(function).parameters
        groups: dict[str, Any] = {
            n: p.annotation for n, p in parameters.items() if is_dataclass(p.annotation)
        }
        flat = [
            each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for key, parameter in parameters.items()
            for each in (
                inspect.signature(groups[key]).parameters.values() if key in groups else [parameter]
            )
        ]

        @functools.wraps(function)
        def run(**given: Any) -> None:
            try:
                for key, group in groups.items():
                    given[key] = group(
                        **{field.name: given.pop(field.name) for field in fields(group)}
                    )
                function(**given)
            except Error as error:
                _fail(str(error), 2 if isinstance(error, InputError) else 1)
            except MemoryError:
                _fail("There is not enough memory for these data and this model.", 2)

        vars(run)["__signature__"] = inspect.Signature(flat)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        app.command(name, cls=_EachOptionOnce)(run)

    return register


def _fail(message: str, code: int) -> None:
    from trueerror.display.terminal import inert

    print(f"Error: {inert(message)}", file=sys.stderr)
    raise typer.Exit(code)
