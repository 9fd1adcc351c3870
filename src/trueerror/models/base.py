"""What every model offers: rows from a source, a plain fit, and an engine for many splits."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from trueerror.data.arrays import Bools, Floats, Ints
from trueerror.data.predictions import Predictions
from trueerror.data.sample import Sample, Source
from trueerror.data.settings import Settings
from trueerror.data.table import is_name
from trueerror.errors import Caution, Error, FitError, InputError
from trueerror.execution.behaviour import Unhashable, behaviour
from trueerror.execution.cache import FitCache
from trueerror.execution.payload import SharedPayload
from trueerror.execution.workers import run_all
from trueerror.models.equation import Equation
from trueerror.models.families import Loss
from trueerror.results.section import Section
from trueerror.results.summary import Summary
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


@dataclass(frozen=True)
class Cost:
    """From shapes, never a clock: the numbers that algebra works on, and the plain fits."""

    cells: float = 0.0
    refits: float = 0.0


@dataclass(frozen=True)
class Influence:
    """How training on one row moves another's prediction: `whitened(rows)` are those rows of the
    design, scaled so that the information is the identity."""

    whitened: Callable[[Ints], Floats]
    curvatures: Floats
    loss: Loss
    separated: bool


@dataclass(frozen=True)
class FitSummary:
    """`parameters` are the degrees of freedom, and one for a dispersion. Likelihoods compare only
    within a `likelihood_kind`."""

    df: float
    parameters: float
    rank: int | None
    log_likelihood: float | None
    why_no_likelihood: str
    likelihood_kind: Hashable
    is_least_squares: bool
    f_pvalue: float | None
    observations: int | None = None  # that BIC and AICc count, if not the rows


@dataclass(frozen=True, eq=False)
class Origin:
    """How a fit was made, so that a seal can make it again. It holds no rows, so whatever came as
    an array is None: the `target`, the `predictors`, or a role in the `settings`."""

    model: "Model"
    target: str | None
    event: Any
    predictors: tuple[str, ...] | None
    settings: Settings
    length: int

    @classmethod
    def of(cls, model: "Model", sample: Sample) -> "Origin":
        source = sample.source
        arrays: dict[str, Any] = {
            name: None for name, value in vars(source.settings).items() if not np.isscalar(value)
        }
        return cls(
            model,
            str(source.target) if is_name(source.target) else None,
            sample.response.event,
            tuple(source.predictors()) if source.table.is_frame else None,
            replace(source.settings, **arrays),
            source.table.length,
        )


class Fitted(ABC):
    """A model fitted to one set of rows. An engine's own fit has an `origin`."""

    origin: Origin | None = None
    events: tuple[str, ...] = ()
    kept: Sequence[str] = ()
    conformal: Callable[[Any, float], tuple[Floats, Floats]] | None = None
    summariser: Callable[[], Summary | None] | None = None

    @abstractmethod
    def predict(self, new_rows: Any) -> Any:
        """One prediction a row; with two classes, the event's probability if there is one."""

    @abstractmethod
    def predict_sample(self, sample: Sample, log: FitLog) -> Predictions: ...

    def predict_interval(self, new_rows: Any, level: float = 0.9) -> tuple[Floats, Floats]:
        """The low and high ends of a range that holds a new row's target with this chance."""
        if self.conformal is None:
            raise InputError(
                "Intervals come from the training rows, which a saved or copied fit does not keep. "
                "Fit the model again."
            )
        return self.conformal(new_rows, level)

    def summary(self) -> Summary:
        """The coefficients with their intervals, and the equation in full."""
        if self.summariser is None or (found := self.summariser()) is None:
            raise InputError(
                "There is a summary only of a linear, generalised linear or Cox model, from "
                "te.fit. A multinomial fit has only its coefficients."
            )
        return found

    def as_engine(self, sample: Sample) -> "Engine | None":
        """If this fit made a choice, the chosen model alone on these rows."""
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

    def null_engine(self, sample: Sample) -> "Engine | None":
        """The model with no predictors, where that is more than a mean."""
        return None

    def inputs(self, sample: Sample, new_rows: Any) -> Any:
        """New rows, with the columns and names that `sample.x` has."""
        return new_rows

    def choices(self, sample: Sample) -> list[str]:
        """If it `selects`, all that a fit might have `kept`."""
        return []

    def varied(self, name: str, value: Any) -> "Model":
        """The model with one setting changed."""
        raise InputError(f"{self!r} has no setting {name!r} that can be varied.")


class Engine:
    """Turns splits into predictions by refitting. Subclasses give the same answers by algebra."""

    fast = False
    uses_leverages = False  # whether leave-one-out costs about one fit
    approximates_loo = False
    width: int | None = None  # the columns of its design, if it has one
    uncached: tuple[Caution, ...] = ()
    has_intercept = False  # among those columns
    least_rows = 0  # for a fit whose error does not dwarf that of larger ones
    knows_groups = False  # whether a fit has an effect for each group that splits keep whole

    def __init__(self, model: Model, sample: Sample) -> None:
        self.model, self.sample = model, sample
        self._made: dict[Hashable, tuple[Predictions, FitLog]] = {}

    @property
    def has_coefficients(self) -> bool:
        """Whether it can keep every split's fit at little cost."""
        return False

    @property
    def is_parametric(self) -> bool:
        """Whether it has an influence and a summary."""
        return False

    @cached_property
    def fitted(self) -> Fitted:
        fitted = self.fit_all()
        fitted.origin = Origin.of(self.model, self.sample)
        return fitted

    def fit_all(self) -> Fitted:
        return attempt(lambda: self.model.fit(self.sample))

    @cached_property
    def training(self) -> Predictions:
        """The predictions of the full fit for its own rows."""

        def made(*_: Any) -> Generator[Predictions, None, None]:
            yield attempt(lambda: _predicted(self.fitted, self.sample, FitLog()))

        return next(made() if self._cache is None else self._cache.results(lambda: ["all"], made))

    @cached_property
    def _cache(self) -> FitCache | None:
        if (folder := self.sample.settings.cache) is None:
            return None
        try:
            return FitCache(folder, behaviour((self.model, self.sample)))
        except Unhashable as reason:
            self.uncached = (Caution("not_cached", f"The fits were not cached, as {reason}."),)
            return None

    @cached_property
    def _chosen(self) -> "Engine | None":
        return self.fitted.as_engine(self.sample) if self.model.selects else None

    @property
    def final(self) -> "Engine":
        """Of the model that was chosen on all rows; this engine, if nothing was."""
        return self._chosen or self

    def cost(self, plan: Plan) -> Cost:
        """Nothing bounds the cost of a model that is not known."""
        return Cost(refits=np.inf)

    def influence(self) -> Influence | None:
        return None

    def summary(self) -> FitSummary | None:
        return None

    def equation(self) -> Equation | None:
        return None

    def cautions(self) -> list[Caution]:
        """What the fit to all rows met."""
        return []

    def section(self) -> Section:
        """What a report should say of the fit to all rows."""
        return Section()

    def approximate_loo(self) -> tuple[Floats, Ints]:
        """If it `approximates_loo`: each row's score, and the rows that need an exact fit."""
        raise NotImplementedError

    @property
    def refitter(self) -> tuple[Callable[[Sample], Fitted], Sample]:
        """What fits one training set, and the rows to draw it from. Both travel to workers."""
        return self.model.fit, self.sample

    @cached_property
    def _payload(self) -> SharedPayload:
        fit, sample = self.refitter
        if self._cache is not None:  # the fits within a fit need no keeping
            source = replace(sample.source, settings=replace(sample.settings, cache=None))
            sample = replace(sample, source=source)
        return SharedPayload((fit, sample))

    def held_out(self, plan: Plan, log: FitLog) -> Predictions:
        """The predictions for `plan.rows`."""
        if plan.key is None or plan.key not in self._made:
            found, refitted = FitLog(fits=plan.size), []
            scores: Floats = np.empty((len(plan.rows), *self.sample.response.shape))
            left = self.shortcut(plan, scores, found)
            entries = [plan.entries(split) for split in left]
            refits = self._refits(plan, left, (plan.rows[tested] for tested in entries), found)
            with closing(refits):  # a failure stops the fits that are still running
                for tested, refit in zip(entries, refits, strict=True):
                    if isinstance(refit, Error):
                        raise refit
                    refitted.append((tested, refit))
            self._made[plan.key] = self._gathered(scores, refitted), found
        predictions, found = self._made[plan.key]
        log.add(found)
        return predictions

    def fits_of(self, plan: Plan, log: FitLog) -> tuple[Callable[[Any], Floats], Floats]:
        """What predicts new rows by each split's fit, and the scores for `plan.rows`."""
        fits, scores = [], np.empty(len(plan.rows))
        for split in range(plan.size):
            entries, train = plan.entries(split), self.sample.take(plan.train(split))
            fits.append(fit := attempt(partial(self.model.fit, train), _named(plan, split)))
            scores[entries] = _predicted(fit, self.sample.take(plan.rows[entries]), log).scores
        return lambda rows: np.array([fit.predict(rows) for fit in fits], dtype=float), scores

    def resampled(self, plan: Resamples, log: FitLog) -> tuple[Predictions, Bools]:
        """Each resample's predictions for all rows, and which resamples could be fitted."""
        scores = np.empty((plan.size, plan.length, *self.sample.response.shape))
        left, refitted = self.shortcut(plan, scores, log), []
        fitted = np.ones(plan.size, dtype=bool)
        log.fits += plan.size
        refits = self._refits(plan, left, (None for _ in left), log)
        with closing(refits):
            for split, refit in zip(left, refits, strict=True):
                if isinstance(refit, Error):
                    fitted[split], log.failure = False, log.failure or str(refit)
                else:
                    refitted.append((split, refit))
        return self._gathered(scores, refitted), fitted

    def _gathered(self, scores: Floats, refitted: list[tuple[Any, Predictions]]) -> Predictions:
        for place, refit in refitted:
            scores[place] = refit.scores
        if all(refit.own_labels is None for _, refit in refitted):
            return self.sample.predictions(scores)
        labels = self.sample.predictions(scores).labels
        for place, refit in refitted:
            labels[place] = refit.labels
        return self.sample.predictions(scores, labels)

    def shortcut(self, plan: Plan, scores: Floats, log: FitLog) -> Ints:
        """Fills in the scores that need no refit, and returns the splits that do."""
        return np.arange(plan.size)

    def fitted_at_once(
        self, plan: Plan, log: FitLog
    ) -> tuple[Callable[[Sample, Ints], Predictions], Ints] | None:
        """If algebra gives the splits' fits: what predicts any rows, each by the fit of a split of
        its own, and the splits that need a refit."""
        return None

    def _refits(
        self, plan: Plan, splits: Ints, tests: Iterator[Ints | None], log: FitLog
    ) -> Generator[Predictions | Error, None, None]:
        if not len(splits):
            return
        pairs = list(zip(splits, tests, strict=True))

        def tasks() -> Iterator[Any]:
            return ((plan.train(k), test, _named(plan, k), _origin(plan, k)) for k, test in pairs)

        def run(some: Iterator[Any], count: int) -> Generator[Any, None, None]:
            return run_all(_refit, self._payload, some, count, *self.sample.settings.workers)

        if self._cache is None:
            results = run(tasks(), len(splits))
        else:
            results = self._cache.results(tasks, run, lambda found: not isinstance(found[0], Error))
        with closing(results):
            for result, found in results:
                log.add(found)
                yield result


def _named(plan: Plan, split: int) -> str:
    if isinstance(plan, Resamples):
        return f"resample {plan.start + split + 1:,}"
    return f"split {split + 1:,} of {plan.size:,}"


def _origin(plan: Plan, split: int) -> int | None:
    return None if plan.origins is None else int(plan.origins[split])


def _refit(
    shared: tuple[Callable[[Sample], Fitted], Sample],
    task: tuple[Ints, Ints | None, str, int | None],
) -> tuple[Predictions | Error, FitLog]:
    (fit, sample), (train, test, name, origin), log = shared, task, FitLog()

    def predictions() -> Predictions:
        if not len(train):
            raise InputError("It has no rows to train on.")
        fitted = fit(sample.take(train))
        log.events.update(fitted.events)
        log.kept.update(fitted.kept)
        return _predicted(fitted, sample if test is None else sample.take(test).as_of(origin), log)

    try:
        return attempt(predictions, name), log
    except Error as error:
        return error, log


def _predicted(fitted: Fitted, sample: Sample, log: FitLog) -> Predictions:
    predictions = fitted.predict_sample(sample, log)
    if not np.isfinite(predictions.scores).all():
        raise FitError("It predicted a missing or infinite value.")
    return predictions


def attempt(work: Callable[[], T], where: str = "") -> T:
    """Runs a fit, and on failure says once where and why, however deeply fits are nested."""
    try:
        return work()
    except MemoryError:
        raise  # no fault of one resample, so it must not be left out as such
    except Exception as error:
        if isinstance(error, InputError) and not where:
            raise
        cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        if inner := re.search(r"The model failed(?: on (.+?))?\. ", cause):
            where = " within ".join(filter(None, (inner[1], where)))
            cause = cause.replace(inner[0], "", 1)
        kind = InputError if isinstance(error, InputError) else FitError
        raise kind(f"The model failed{where and f' on {where}'}. {cause}") from error
