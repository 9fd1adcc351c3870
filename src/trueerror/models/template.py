"""A model whose formula has a blank, such as {degree}, for `curve` to fill."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from trueerror.data.sample import Sample, Source
from trueerror.errors import InputError, unknown
from trueerror.models.base import Fitted, Model

# A name in backticks or quotes is matched too, so that braces within it are passed over.
_BLANK = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|\{(\w+)\}""")


def blanks_in(formula: str) -> list[str]:
    return [name for name in _BLANK.findall(formula) if name]


def filled(formula: str, name: str, value: object) -> str:
    return _BLANK.sub(lambda found: str(value) if found[1] == name else found[0], formula)


@dataclass(frozen=True, repr=False)
class Template(Model):
    """`build(formula, *arguments)` is the model, once the blank is filled."""

    formula: str
    build: Callable[..., Model]
    arguments: tuple[object, ...] = ()

    def __repr__(self) -> str:
        return self.formula

    def varied(self, name: str, value: object) -> Model:
        if name not in blanks_in(self.formula):
            raise unknown("setting", name, blanks_in(self.formula))
        return self.build(filled(self.formula, name, value), *self.arguments)

    def within(self, wrap: Callable[..., Model], *arguments: object) -> "Template":
        """The template of `wrap(model, *arguments)`."""
        return Template(self.formula, self._wrapped_by, (self, wrap, *arguments))

    @staticmethod
    def _wrapped_by(
        formula: str, inner: "Template", wrap: Callable[..., Model], *arguments: object
    ) -> Model:
        return wrap(inner.build(formula, *inner.arguments), *arguments)

    def prepare(self, source: Source) -> Sample:
        raise InputError(
            f"Nothing fills {{{blanks_in(self.formula)[0]}}} in the formula. Only curve fills a "
            "blank, and only one."
        )

    def fit(self, sample: Sample) -> Fitted:
        raise NotImplementedError
