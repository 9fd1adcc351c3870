"""A model that reads its rows as a formula does, and fits them in a way of its own."""

from dataclasses import dataclass
from typing import Any

from trueerror.data.sample import Sample, Source
from trueerror.models.base import Engine, Model


@dataclass(frozen=True, repr=False)
class Wrapper(Model):
    model: Any

    def prepare(self, source: Source) -> Sample:
        return self.model.prepare(source)

    def null_engine(self, sample: Sample) -> Engine | None:
        return self.model.null_engine(sample)
