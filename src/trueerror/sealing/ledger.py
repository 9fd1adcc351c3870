"""The rules of looking: the budget, what is free, what is contaminated, and the Ladder."""

import getpass
import os
import zlib
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime

import numpy as np

from trueerror.display.numbers import counted
from trueerror.errors import Caution, InputError
from trueerror.inference.held_out import Pointwise
from trueerror.inference.variance import fixed_variance
from trueerror.results.looks import Look, SealedScores
from trueerror.results.scores import Scores
from trueerror.sealing.store import Entry, Store
from trueerror.sealing.submissions import Submission
from trueerror.sealing.terms import Terms
from trueerror.studies.score import Scoring

CONTAMINATED = Caution(
    "contaminated",
    "The seal's rules were overridden, so its rows have been seen and the result may flatter.",
    "Say so where you report it, or gather new test rows.",
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}" if hasattr(os, "getuid") else "unknown"


def _look(entry: Entry) -> Look:
    return Look(**{each.name: entry.record[each.name] for each in fields(Look)})


def _refusal(cause: str) -> InputError:
    return InputError(
        f"{cause} To score all the same, pass override=True (--override), which marks this result "
        "and all later ones as contaminated."
    )


class Account:
    """The ledger as one transaction sees it."""

    def __init__(self, store: Store, terms: Terms) -> None:
        self._store, self._terms = store, terms
        entries = store.entries()
        self._entries = [entry for entry in entries if entry.record["kind"] == "look"]
        self.looks = tuple(map(_look, self._entries))
        self.refits = tuple(e.record["model"] for e in entries if e.record["kind"] == "refit")
        fixed = (e.record["target"] for e in entries if e.record["kind"] == "target")
        self.target: str | None = next(fixed, terms.target)

    @property
    def left(self) -> int:
        return 0 if self.refits else max(self._terms.looks - len(self.looks), 0)

    @property
    def contaminated(self) -> bool:
        return any(look.contaminated for look in self.looks)

    def fix_target(self, target: str) -> None:
        if self.target is None:
            self._note("target", target=target)
        elif self.target != target:
            raise InputError(f"This seal's target is {self.target!r}, not {target!r}.")

    def close(self, model: str) -> None:
        self._note("refit", model=model)

    def _note(self, kind: str, **facts: str) -> None:
        self._store.append(Entry({"kind": kind, "time": now(), "login": _login(), **facts}))

    def require_look(self, *names: str | None) -> None:
        """Refuses at once what cannot be a free repeat, as no look has one of these names."""
        seen = {e.record.get(key, "") for e in self._entries for key in ("model", "procedure")}
        if not self.left and seen.isdisjoint(names):
            raise _refusal(f"{self._why_spent()} If this model had its look, pass that name.")

    def take(self, submission: Submission, override: bool) -> SealedScores:
        """Records the look, unless these predictions have had one."""
        scoring = submission.scoring
        if self._terms.ladder:
            scoring = replace(scoring, wanted=scoring.metrics[:1])
        earlier = next(filter(submission.repeats, self.looks), None)
        over = earlier is None and not self.left
        if not override and (over or submission.leak):
            raise _refusal(submission.leak or self._why_spent())
        if submission.leak:
            earlier = None  # the override must reach the ledger
        contaminated = over or bool(submission.leak) or self.contaminated
        number = earlier.number if earlier else len(self.looks) + 1
        scoring = replace(scoring, looks=max(self._terms.looks, len(self.looks), number))
        reason = self._reason(number, earlier is not None, scoring.looks)
        report = submission.report(scoring, reason, *[CONTAMINATED] * contaminated)
        rung, withheld = Entry({}), False
        if self._terms.ladder:
            rung, improves = self._rung(scoring)
            withheld = earlier.withheld if earlier else not improves
            report = replace(report, sections=(), auc_variances={})
        if withheld:
            rung, report = Entry({}), self._as_leader(report)
        shown = report.headline
        look = earlier or Look(
            number, now(), _login(), report.model, scoring.fingerprint, shown.metric,
            shown.value, shown.low, shown.high, float(shown.level), contaminated, withheld,
        )  # fmt: skip
        if earlier is None:
            record = {"kind": "look", **asdict(look), "procedure": submission.procedure}
            self.fix_target(submission.scoring.given.sample.source.target)
            self._store.append(Entry(record | rung.record, rung.shares))
        plain = {each.name: getattr(report, each.name) for each in fields(Scores)}
        return SealedScores(**plain, look=look, contaminated=contaminated)

    def _why_spent(self) -> str:
        if self.refits:
            return f"The seal has no looks left, because {self.refits[0]} was refitted to all rows."
        return f"The seal's budget of {counted(self._terms.looks, 'look')} is spent."

    def _reason(self, number: int, repeated: bool, looks: int) -> str:
        return (
            f"This is look {number:,} of {self._terms.looks:,} at the sealed rows"
            + (", shown again at no cost." if repeated else ".")
            + f" The intervals are widened to hold for {looks:,} looks at once." * (looks > 1)
        )

    @property
    def _leader(self) -> Entry:
        return next(entry for entry in reversed(self._entries) if not entry.record["withheld"])

    def _rung(self, scoring: Scoring) -> tuple[Entry, bool]:
        """What a leader must leave behind, and whether these predictions beat the present one by
        more than the standard error of their paired difference (Blum and Hardt's Ladder)."""
        sample, metric, rows = scoring.given.sample, scoring.metrics[0], scoring.plan.rows
        found: Pointwise | None = scoring.outcomes[0].finding(metric).pointwise
        if found is None or metric.direction is None:
            raise InputError(f"A Ladder needs a loss or the AUC, not the {metric.label}.")
        basis = zlib.crc32(
            sample.ids[rows].astype("<i8").tobytes()
            + sample.response.keys[rows].astype("<f8").tobytes()
        )
        rung = Entry(
            {"loss": found.loss, "basis": basis}, found.influence[0, rows].astype("<f8").tobytes()
        )
        if not self._entries:
            return rung, True
        leader = self._leader
        if (leader.record["metric"], leader.record["basis"]) != (metric.name, basis):
            raise InputError(
                f"A Ladder ranks every look by its first metric, {leader.record['metric']!r}, on "
                "the same rows, target and event. This look differs, and cost nothing."
            )
        paired = found.influence.copy()
        paired[0, rows] -= np.frombuffer(leader.shares, "<f8")
        gap = Pointwise(found.losses, found.repeats, lambda: paired, is_difference=True)
        error = fixed_variance(metric, sample, gap).error
        return rung, found.loss < leader.record["loss"] - error

    def _as_leader(self, report: Scores) -> Scores:
        """The report with nothing left that the sealed rows say of its own predictions."""
        leader = _look(self._leader).estimate
        message = (
            f"These predictions are not clearly better. The figure is that of {leader.method}."
        )
        cautions = (
            Caution("withheld", message),
            *(c for c in report.cautions if c == CONTAMINATED),
        )
        shown = replace(leader, cautions=cautions, heading=report.headline.heading)
        return replace(report, headline=shown, estimates=(shown,), cautions=cautions, optimism=None)
