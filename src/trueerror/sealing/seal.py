"""A test set that keeps count of who has looked at it."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from trueerror.data.settings import Options
from trueerror.data.table import Table
from trueerror.display.save import AnyPath
from trueerror.errors import InputError
from trueerror.metrics.choice import MetricLike, find_metric
from trueerror.models.adapt import as_model
from trueerror.results.looks import Ledger, Look, SealedScores
from trueerror.results.result import Provenance
from trueerror.sealing import store, tables
from trueerror.sealing.contents import Contents
from trueerror.sealing.export import check_export, encoded
from trueerror.sealing.ledger import CONTAMINATED, Account, now
from trueerror.sealing.sides import draw_sides
from trueerror.sealing.submissions import Request, Submission
from trueerror.sealing.terms import NO_COUNTS, Terms
from trueerror.studies.setup import as_list, engine_for
from trueerror.studies.summaries import Summariser

Metrics = MetricLike | Sequence[MetricLike] | None


def seal(
    data: Any,
    path: AnyPath,
    test: float = 0.3,
    key: str | None = None,
    looks: int = 1,
    *,
    target: str | None = None,
    group: str | Literal[False] | None = None,
    time: str | Literal[False] | None = None,
    weights: str | None = None,
    counts: None = None,
    seed: int = 0,
    ladder: bool = False,
) -> "Seal":
    """Sets aside a share of the rows in a new file, to be scored `looks` times.

    A row's side follows from the seed and its `group`, or else its `key`, or else its content. With
    `time`, the latest rows are sealed. With `ladder`, only clear improvements are revealed.
    `group=False` splits the rows singly, though an identifier or a whole row repeats.
    """
    if counts is not None:
        raise InputError(NO_COUNTS)
    if isinstance(group, list | tuple):
        raise InputError("A seal keeps one column's groups whole. Name one column as the group.")
    roles = key, target, None if group is False else group, None if time is False else time, weights
    terms = Terms(test, looks, seed, bool(ladder), *roles, now())
    terms = replace(terms, ungrouped=group is False, unordered=time is False)
    place, table = store.resolved(path), data if isinstance(data, Table) else Table(data)
    store.require_new(place)
    terms.check(table)
    rows = tables.to_arrow(table)
    sides, copies = draw_sides(table, rows, terms)
    plain = {"test": float(test), "looks": int(looks), "seed": int(seed)}
    record = asdict(terms) | plain | {"library": tables.library_of(table), "copies": copies}
    parts = {
        "terms": json.dumps(record).encode(),
        "sides": sides.tobytes(),
        "rows": tables.to_bytes(rows),
    }
    store.create(place, parts)
    return Seal(place, parts)


def open_seal(path: AnyPath) -> "Seal":
    """Opens a seal, and checks that it is whole."""
    place = store.resolved(path)
    with store.opened(place) as file:
        file.verify()
        file.entries()
        return Seal(place, {name: file.part(name) for name in ("terms", "sides", "rows")})


class Seal:
    """Hands out the training rows, and scores of the sealed rows until its looks are spent."""

    def __init__(self, path: Path, parts: Mapping[str, Any]) -> None:
        self.path = path
        self._identity = {name: bytes(parts[name]) for name in ("terms", "sides")}
        try:
            record = json.loads(self._identity["terms"])
            self.terms = Terms(
                **{f.name: record[f.name] for f in fields(Terms) if f.name in record}
            )
            rows = tables.from_bytes(parts["rows"])
        except (ValueError, TypeError, OSError) as error:
            raise store.damaged(path, f"its parts cannot be read ({error})") from error
        self._contents = Contents(
            self.terms, rows, np.frombuffer(self._identity["sides"], np.uint8)
        )
        if len(rows) != len(self._contents.sides):
            raise store.damaged(path, "some of its rows are missing")

    def __repr__(self) -> str:
        return repr(self.log())

    def _repr_html_(self) -> str:
        return self.log()._repr_html_()

    @property
    def train(self) -> Any:
        """A copy of the training rows, as the kind of table that was sealed."""
        return self._contents.native(self._contents.training)

    @property
    def key(self) -> str:
        """The column that joins predictions to sealed rows."""
        return self._contents.key

    @property
    def target(self) -> str | None:
        """The column that the seal hides: named when it was made, or else at its first use."""
        with self._account() as account:
            return account.target

    @property
    def looks(self) -> list[Look]:
        with self._account() as account:
            return list(account.looks)

    def log(self) -> Ledger:
        """The terms and the ledger, to print or save."""
        terms, sides = self.terms, self._contents.sides
        counts = np.bincount(sides, minlength=3).tolist()
        checksum = f"{zlib.crc32(sides.data):08x}"
        with self._account() as account:
            return Ledger(
                name=self.path.name,
                created=terms.created,
                split=terms.split,
                target=account.target,
                rows=dict(zip(("training", "sealed", "unused"), counts, strict=True)),
                budget=terms.looks,
                left=account.left,
                ladder=terms.ladder,
                looks=account.looks,
                refits=account.refits,
                cautions=(*self._contents.cautions, *[CONTAMINATED] * account.contaminated),
                provenance=Provenance(
                    terms.seed, len(sides), sum(counts[:2]), checksum, str(self.path)
                ),
            )

    def predictors(self, target: str | None = None) -> Any:
        """The sealed rows with their keys, and without the target."""
        contents = self._aimed_at(target)
        self._fix_target(contents.target)
        rows = contents.sealed_predictors
        return tables.to_native(rows, np.ones(len(rows), dtype=bool), self.terms.library)

    def export(
        self,
        train: AnyPath | None = None,
        predictors: AnyPath | None = None,
        target: str | None = None,
        *,
        verbatim: bool = False,
    ) -> None:
        """Writes the training rows, the sealed `predictors` or both, to new .csv or .parquet files.

        Text that a spreadsheet would run as a formula goes into CSV only if `verbatim`.
        """
        contents, wanted = self._aimed_at(target), {}
        if train is not None:
            wanted[store.resolved(train)] = contents.rows.select(contents.names).filter(
                contents.training
            )
        if predictors is not None:
            if store.resolved(predictors) in wanted:
                raise InputError("The training rows and the predictors need a file each.")
            wanted[store.resolved(predictors)] = contents.sealed_predictors
        if not wanted:
            raise InputError("Name a file for the training rows, the predictors, or both.")
        for path in wanted:
            check_export(path)
        files = {path: encoded(rows, path, self.key, verbatim) for path, rows in wanted.items()}
        if predictors is not None:
            self._fix_target(contents.target)
        for path, data in files.items():
            with store.drafting(path) as draft:
                draft.write_bytes(data)

    def score(
        self,
        model: Any,
        target: str | None = None,
        *,
        metrics: Metrics = None,
        override: bool = False,
        name: str | None = None,
        drop: Sequence[str] = (),
        trained_on: Any = None,
        **options: Unpack[Options],
    ) -> SealedScores:
        """Spends a look on a model, which is fitted to the training rows.

        A fitted model is scored as it is if `trained_on` is the table that it learned from.
        `name` stands for the model in the ledger, and `drop` lists columns that do not predict.
        """
        request = self._request(target, metrics, options, name, as_list(drop), trained_on)
        if hasattr(model, "columns") and not hasattr(model, "predict"):
            return self._take(request.table(model, (), None, "gaussian"), override)
        return self._take(request.suited_to(model).model(model), override)

    def score_predictions(
        self,
        predictions: Any,
        target: str | None = None,
        *,
        predicted: str | Sequence[str] | None = None,
        kind: str | None = None,
        family: str = "gaussian",
        metrics: Metrics = None,
        override: bool = False,
        name: str | None = None,
        trained_on: Any = None,
        **options: Unpack[Options],
    ) -> SealedScores:
        """Spends a look on a table with the key and a `predicted` column, as `score` reads it."""
        request = self._request(target, metrics, options, name, (), trained_on)
        return self._take(request.table(predictions, as_list(predicted), kind, family), override)

    def refit(
        self,
        model: Any,
        target: str | None = None,
        *,
        metrics: Metrics = None,
        override: bool = False,
        name: str | None = None,
        drop: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> SealedScores:
        """Fits the model to all rows, and reports its holdout error. That ends the seal's looks.

        The model is scored first, which costs nothing if it has had its look.
        """
        if not (hasattr(model, "fit") or callable(model) or isinstance(model, str)):
            raise InputError("To refit, pass the formula, estimator or function, not its results.")
        if callable(model) and not hasattr(model, "fit") and not override:
            with self._account() as account:
                account.require_look(name, repr(as_model(model)))
        request = self._request(target, metrics, options, name, as_list(drop)).suited_to(model)
        submission = request.model(model)
        with self._account(writing=True) as account:
            report = account.take(submission, override)
            if not report.look.withheld:
                account.close(report.model)
        if report.look.withheld:
            raise InputError(
                f"The Ladder withholds this error. Refit the leader, {report.headline.method}."
            )
        # Only now, with the looks ended on disk, may the model see the sealed targets.
        engine = engine_for(model, request.source(np.ones_like(self._contents.used)))
        engine.fitted.summariser = Summariser(engine)
        note = (
            f"The model was then fitted to all {len(engine.sample):,} usable rows. More rows "
            "usually help, so its holdout error is a conservative estimate for that fit."
        )
        return replace(self._sourced(report), fitted=engine.fitted, notes=(note, *report.notes))

    def _request(self, target: Any, metrics: Metrics, *rest: Any) -> Request:
        wanted = [*map(find_metric, as_list(metrics))]
        return Request(self._aimed_at(target), self._fix_target, wanted, *rest)

    def _aimed_at(self, target: Any) -> Contents:
        return self._contents.aimed_at(self.target).aimed_at(target)

    def _fix_target(self, target: str) -> None:
        with self._account(writing=self.target is None) as account:
            account.fix_target(target)

    def _take(self, submission: Submission, override: bool) -> SealedScores:
        with self._account(writing=True) as account:
            report = account.take(submission, override)
        return self._sourced(report)  # reached only once the look is on disk

    def _sourced(self, report: SealedScores) -> SealedScores:
        read = int(self._contents.sealed.sum())
        origin = replace(report.provenance, rows_read=read, source=str(self.path))
        renumbered = not self._contents.used.all() and any(c.rows for c in report.cautions)
        notes = ["The cautions count and number the rows without the unused ones."] * renumbered
        return replace(report, provenance=origin, notes=(*report.notes, *notes))

    @contextmanager
    def _account(self, writing: bool = False) -> Iterator[Account]:
        with store.opened(self.path, writing) as file:
            if any(file.part(name) != data for name, data in self._identity.items()):
                raise InputError(f"Another seal has replaced {str(self.path)!r}. Open it again.")
            yield Account(file, self.terms)
