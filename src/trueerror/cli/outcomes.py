"""The options that say what to score, and what to do with the figure."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import trueerror as te
from trueerror.cli.options import Output, option
from trueerror.errors import InputError

_FAILED = 3

By = Annotated[str | None, option("Output", "A column within whose levels to score too.")]


@dataclass(frozen=True)
class Scoring:
    metric: Annotated[
        list[str] | None, option("Output", "What to score. Repeatable; the first is the headline.")
    ] = None
    threshold: Annotated[
        float | None, option("Output", "The risk from which a label is the event.")
    ] = None
    quantile: Annotated[float | None, option("Output", "For the metric pinball.")] = None

    @property
    def metrics(self) -> list[Any]:
        """Each option goes to the metrics that take it."""
        names, given = self.metric or [], {"threshold": self.threshold, "quantile": self.quantile}
        found, used = [], set()
        for name in names:
            cuts = name == "net_benefit" or te.metric(name).needs == "label"
            takes = "threshold" if cuts else "quantile" if name == "pinball" else ""
            own: Any = {takes: given[takes]} if takes else {}
            found.append(te.metric(name, **own))
            used.add(takes)
        for name, value in given.items():
            if value is not None and name not in used:
                example = "recall" if name == "threshold" else "pinball"
                raise InputError(f"--{name} goes with a --metric that takes it, such as {example}.")
        return found

    @property
    def one(self) -> Any:
        if len(metrics := self.metrics) > 1:
            raise InputError("This command takes one --metric.")
        return metrics[0] if metrics else None


@dataclass(frozen=True)
class Limits:
    fail_above: Annotated[float | None, option("Output", "Exit 3 if the headline is above.")] = None
    fail_below: Annotated[float | None, option("Output", "Exit 3 if the headline is below.")] = None

    def enforce(self, result: Any) -> None:
        value = result.headline.value
        for side, limit, sign in (("above", self.fail_above, 1), ("below", self.fail_below, -1)):
            if limit is not None and not sign * value <= sign * limit:
                print(f"The headline, {value:.6g}, is {side} {limit:g}.", file=sys.stderr)
                raise typer.Exit(_FAILED)


@dataclass(frozen=True)
class Headline(Limits):
    save_predictions: Annotated[
        Path | None, option("Output", "Save the held-out predictions as .csv.")
    ] = None

    def check(self, output: Output, *sources: str) -> None:
        """Refuses a bad destination before the work, not after."""
        output.check(*sources)
        if (path := self.save_predictions) is not None:
            if path.suffix.lower() != ".csv" or (
                output.report and path.resolve() == output.report.resolve()
            ):
                raise InputError("--save-predictions takes a .csv file of its own.")
            Output(report=path, overwrite=output.overwrite).check(*sources)

    def show(self, result: Any, output: Output, sources: Sequence[str]) -> None:
        from trueerror.display.page import PageTable
        from trueerror.display.save import save

        output.show(result)
        if self.save_predictions is not None:
            frame = result.headline.predictions
            rows = list(zip(*(frame[name].tolist() for name in frame), strict=True))
            table = PageTable("", [str(name) for name in frame], rows)
            save(self.save_predictions, result.page(), table, {}, sources, output.overwrite)
        self.enforce(result)
