"""What every model offers: rows from a source, a plain fit, and an engine for many splits."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.response import Target
from trueerror.data.sample import Sample, Source
from trueerror.errors import Error, FitError, InputError
from trueerror.execution.payload import SharedPayload
from trueerror.execution.workers import run_all
from trueerror.splits.plans import Plan, Resamples

T = TypeVar("T")


@dataclass
class FitLog:
    """What happened in some fits: how many met each event, kept each term, and which input rows
    had a level that their fit had not seen."""

    fits: int = 0
    events: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    unseen: set[int] = field(default_factory=set)
    failure: str = ""

    def add(self, other: "FitLog") -> None:
        self.fits += other.fits
        self.events.update(other.events)
        self.kept.update(other.kept)
        self.unseen |= other.unseen
        self.failure = self.failure or other.failure


class Fitted(ABC):
    """A model fitted to one set of rows. An engine's own fit has an `origin`: the input that it
    learned from, and what it predicts."""

    origin: tuple[Source, Target] | None = None
    events: tuple[str, ...] = ()
    kept: Sequence[str] = ()

    @abstractmethod
    def predict(self, new_rows: Any) -> Any:
        """One prediction a row; with two classes, the event's probability if there is one."""

    @abstractmethod
    def predict_sample(self, sample: Sample, log: FitLog) -> Floats:
        """Predictions in the layout of `sample.target`."""

    def as_engine(self) -> "Engine | None":
        """If this fit made a choice, the chosen model alone on the same rows."""
        return None


class Model(ABC):
    """A procedure that turns training rows into predictions. It holds no data."""

    selects = False

    @abstractmethod
    def prepare(self, source: Source) -> Sample:
        """The validated rows that this model can use."""

    @abstractmethod
    def fit(self, sample: Sample) -> Fitted: ...

    def engine(self, sample: Sample) -> "Engine":
        return Engine(self, sample)


class Engine:
    """Turns splits into predictions by refitting. Subclasses give the same answers by algebra."""

    fast = False
    uses_leverages = False  # whether leave-one-out costs about one fit

    def __init__(self, model: Model, sample: Sample) -> None:
        self.model, self.sample = model, sample
        self._made: dict[Hashable, tuple[Floats, FitLog]] = {}

    @cached_property
    def fitted(self) -> Fitted:
        fitted = self.fit_all()
        fitted.origin = self.sample.source, self.sample.target
        return fitted

    def fit_all(self) -> Fitted:
        return attempt(lambda: self.model.fit(self.sample))

    @cached_property
    def training(self) -> Floats:
        """The predictions of the full fit for its own rows."""
        return attempt(lambda: _predicted(self.fitted, self.sample, FitLog()))

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        """What fits one training set, and the rows to draw it from. Both travel to workers."""
        return self.model.fit, self.sample

    @cached_property
    def _payload(self) -> SharedPayload:
        return SharedPayload(self.refitter)

    def held_out(self, plan: Plan, log: FitLog) -> Floats:
        """The predictions for `plan.rows`."""
        if plan.key is None or plan.key not in self._made:
            found = FitLog(fits=plan.size)
            predictions: Floats = np.empty((len(plan.rows), *self.sample.target.shape))
            left = self.shortcut(plan, predictions, found)
            entries = [plan.entries(split) for split in left]
            refits = self._refits(plan, left, (plan.rows[tested] for tested in entries), found)
            with closing(refits):  # a failure stops the fits that are still running
                for tested, refit in zip(entries, refits, strict=True):
                    if isinstance(refit, Error):
                        raise refit
                    predictions[tested] = refit
            self._made[plan.key] = predictions, found
        predictions, found = self._made[plan.key]
        log.add(found)
        return predictions

    def resampled(self, plan: Resamples, log: FitLog) -> tuple[Floats, Bools]:
        """Each resample's predictions for all rows, and which resamples could be fitted."""
        predictions = np.empty((plan.size, plan.length, *self.sample.target.shape))
        left = self.shortcut(plan, predictions, log)
        fitted = np.ones(plan.size, dtype=bool)
        log.fits += plan.size
        refits = self._refits(plan, left, (None for _ in left), log)
        with closing(refits):
            for split, refit in zip(left, refits, strict=True):
                if isinstance(refit, Error):
                    fitted[split], log.failure = False, log.failure or str(refit)
                else:
                    predictions[split] = refit
        return predictions, fitted

    def shortcut(self, plan: Plan, predictions: Floats, log: FitLog) -> Ints:
        """Fills in the predictions that need no refit, and returns the splits that do."""
        return np.arange(plan.size)

    def _refits(
        self, plan: Plan, splits: Ints, tests: Iterator[Ints | None], log: FitLog
    ) -> Generator[Floats | Error, None, None]:
        if not len(splits):
            return
        tasks = (
            (plan.train(split), test, _named(plan, split))
            for split, test in zip(splits, tests, strict=True)
        )
        results = run_all(_refit, self._payload, tasks, len(splits), *self.sample.settings.workers)
        with closing(results):
            for result, found in results:
                log.add(found)
                yield result


def _named(plan: Plan, split: int) -> str:
    if isinstance(plan, Resamples):
        return f"resample {plan.start + split + 1:,}"
    return f"split {split + 1:,} of {plan.size:,}"


def _refit(
    shared: tuple[Callable[[Sample], Fitted], Sample], task: tuple[Ints, Ints | None, str]
) -> tuple[Floats | Error, FitLog]:
    (fit, sample), (train, test, name), log = shared, task, FitLog()

    def predictions() -> Floats:
        if not len(train):
            raise InputError("It has no rows to train on.")
        fitted = fit(sample.take(train))
        log.events.update(fitted.events)
        log.kept.update(fitted.kept)
        return _predicted(fitted, sample if test is None else sample.take(test), log)

    try:
        return attempt(predictions, name), log
    except Error as error:
        return error, log


def _predicted(fitted: Fitted, sample: Sample, log: FitLog) -> Floats:
    predictions = fitted.predict_sample(sample, log)
    if not np.isfinite(predictions).all():
        raise FitError("It predicted a missing or infinite value.")
    return predictions


def attempt(work: Callable[[], T], where: str = "all rows") -> T:
    """Runs a fit, and on failure names where and why."""
    try:
        return work()
    except InputError as error:
        if where == "all rows":
            raise
        raise InputError(f"The model failed on {where}. {error}") from error
    except MemoryError:
        raise  # no fault of one resample, so it must not be left out as such
    except Exception as error:
        cause = error if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        raise FitError(f"The model failed on {where}. {cause}") from error
