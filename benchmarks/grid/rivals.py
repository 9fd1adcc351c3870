"""What each method costs the fastest peer, on the splits that trueerror draws."""

import signal
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import product
from operator import add
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

import trueerror as te
from benchmarks.race import peer_time
from trueerror.methods.defaults import headline_method, inner_method, side_methods
from trueerror.metrics.choice import metrics_for
from trueerror.splits import draws
from trueerror.splits.plans import Everything, FoldPairs
from trueerror.studies.setup import engine_for, source_of

MOST_FITS = 2_000  # no user asks a peer for a leave-one-out of more refits than these
PATIENCE = 2  # seconds, after which a peer's time is scaled from the fits that it has made


@dataclass(frozen=True)
class Cost:
    """`is_scaled` if the time is a bound or a multiple, not the whole job's own."""

    peer: str
    seconds: float
    answer: float | None = None
    is_scaled: bool = False

    def __add__(self, other):
        costlier = max(self, other, key=lambda cost: cost.seconds)
        scaled = self.is_scaled or other.is_scaled
        return Cost(costlier.peer, self.seconds + other.seconds, None, scaled)

    def __mul__(self, count):
        return replace(self, seconds=self.seconds * count, answer=None, is_scaled=True)


class _Impatience(BaseException):
    pass


@contextmanager
def _at_most(seconds):
    def stop(*_):
        raise _Impatience

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def cost_of(name, learner, kind, splits, count, patience):
    """The pooled squared error of `count` splits. Making their lists of rows is not timed."""
    done, squares, rows, start = 0, 0.0, 0, perf_counter()
    seconds = shared = 0.0
    try:
        with _at_most(patience):
            predict = learner(kind.x, kind.y)
            shared = perf_counter() - start
            for train, test in splits():
                start = perf_counter()
                errors = kind.y[test] - predict(train, test)
                seconds += perf_counter() - start
                done, squares, rows = done + 1, squares + errors @ errors, rows + len(errors)
    except _Impatience:
        if not done:  # so each fit takes at least this
            return Cost(
                name, shared + (perf_counter() - start) * (count if shared else 1), None, True
            )
        return Cost(name, shared + seconds * count / done, None, True)
    return Cost(name, shared + seconds, squares / rows)


class Rivals:
    def __init__(self, shape, kind):
        self.shape, self.kind, self._costs = shape, kind, {}

    def engine(self, **options):
        return engine_for(self.kind.model, source_of(self.shape.x, self.kind.y, options))

    def on_splits(self, splits, count, held_out=True):
        costs = []
        for (name, learner), threads in product(self.kind.learners, (1, None)):
            if name == "cvmatrix" and not held_out:
                continue
            patience = min([PATIENCE, *(cost.seconds + 0.1 for cost in costs)])
            run = partial(cost_of, name, learner, self.kind, splits, count, patience)
            with threadpool_limits(threads):
                runs = [run()]
                while sum(cost.seconds for cost in runs) < 0.2 and len(runs) < 20:
                    runs.append(run())
            costs.append(min(runs, key=lambda cost: cost.seconds))
        return min(costs, key=lambda cost: cost.seconds)

    def of(self, method, **options):
        key = type(method), repr(vars(method))
        if key not in self._costs:
            self._costs[key] = self._measured(method, self.engine(**options).sample)
        return self._costs[key]

    def _default(self):
        engine = self.engine()
        return headline_method(engine, metrics_for(engine.sample, [])[0])[0]

    def headline(self):
        """Our default method, or 10-fold where a peer could not afford that."""
        method = self._default()
        is_dear = self.shape.rows > MOST_FITS and not self.kind.each_out
        return self.of(
            te.CrossValidation() if isinstance(method, te.LeaveOneOut) and is_dear else method
        )

    def table(self):
        """The methods of `assess`, with one set of resamples for all four bootstraps."""
        default = self._default()
        methods = [m for m in side_methods(self.engine(), default) if m is not default]
        shown = [m for m in methods if not isinstance(m, te.Bootstrap) or m.kind == "632+"]
        return reduce(add, map(self.of, shown), self.headline())

    def reruns(self):
        """The fits of `audit`: one a shuffle where there is a test, else a cross-validation."""
        engine = self.engine()
        objective = getattr(engine.model, "objective", None)
        by_test = engine.model.selects or (objective is not None and not objective.ridge)
        method = te.Training() if by_test else inner_method([engine])
        if isinstance(method, te.LeaveOneOut) and self.shape.rows > MOST_FITS:
            method = te.Training()
        return self.of(method) * (self.shape.many + 1)

    @cached_property
    def others(self):
        return [Rivals(self.shape, self.kind.other(value)) for value in self.kind.values]

    def over(self, cost):
        """The sum of `cost(rivals)` over the values of the kind's setting."""
        return reduce(add, map(cost, self.others))

    def _measured(self, method, sample):
        if isinstance(method, te.Bootstrap):
            return self._bootstrap(sample, method.resamples)
        if isinstance(method, te.NestedInterval):
            outer = [draws.shuffled_folds(sample, 10, k) for k in range(method.repeats)]
            return replace(self._planned([*outer, *map(FoldPairs, outer)]), answer=None)
        costs = []
        for name, peer in self.kind.each_out if isinstance(method, te.LeaveOneOut) else ():
            answer, seconds = peer_time(partial(peer, self.kind.x, self.kind.y), 0.3)
            costs.append(Cost(name, seconds, answer))
        return min(costs, key=lambda c: c.seconds) if costs else self._planned(method.plans(sample))

    def _planned(self, plans):
        def splits():
            for plan in plans:
                yield from ((plan.train(k), plan.rows[plan.entries(k)]) for k in range(plan.size))

        return self.on_splits(splits, sum(p.size for p in plans), type(plans[0]) is not Everything)

    def _bootstrap(self, sample, count):
        def splits():
            for plan in draws.resamples(sample, count):
                yield from ((plan.train(k), np.arange(len(sample))) for k in range(plan.size))

        return replace(self.on_splits(splits, count), answer=None)
