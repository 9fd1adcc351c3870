"""What a procedure finds in pure noise, beside what it found in the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.display.numbers import counted, show
from trueerror.display.page import Chart, Page, Series, Table
from trueerror.results.result import Result

LABELS = {
    "r2": "R²",
    "deviance_explained": "share of deviance explained",
    "f_pvalue": "p of the overall test",
    "terms": "terms kept",
    "significant": "coefficients with p < 0.05",
}


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Audit(Result):
    """`real` and `shuffled` hold the same statistics. `p_value` is the share of all runs, the real
    one included, that did at least as well by the statistic `judged_by`."""

    model: str
    p_value: float
    real: Mapping[str, float]
    shuffled: Mapping[str, Any]
    judged_by: str
    scheme: str

    @property
    def shuffles(self) -> int:
        return len(self.shuffled[self.judged_by])

    @property
    def significant_share(self) -> float | None:
        """The share of shuffles whose overall test was significant at 5%."""
        return (
            float(np.mean(self.shuffled["f_pvalue"] < 0.05))
            if "f_pvalue" in self.shuffled
            else None
        )

    def records(self) -> Table:
        rows: list[tuple[Any, ...]] = [
            (
                name,
                self.real[name],
                float(values.mean()),
                *np.quantile(values, [0.5, 0.025, 0.975]).tolist(),
            )
            for name, values in self.shuffled.items()
        ]
        return Table(
            "", ("statistic", "real", "noise_mean", "noise_median", "noise_low", "noise_high"), rows
        )

    def to_dict(self) -> dict[str, Any]:
        named = ("model", "p_value", "shuffles", "judged_by", "scheme", "significant_share")
        return {
            **{n: getattr(self, n) for n in named},
            "statistics": self.record_dicts(),
            **self.shared_fields(),
        }

    def page(self) -> Page:
        verdict = "more than noise gives" if self.p_value <= 0.05 else "no more than noise can give"
        rows = [
            (LABELS.get(str(name), name), real, median, f"{show(low)} to {show(high)}")
            for name, real, _, median, low, high in self.records().rows
        ]
        share = self.significant_share
        first = next(iter(self.real))
        heights, edges = np.histogram(self.shuffled[first], bins=25)
        bars = Series(
            "shuffled targets", ((edges[1:] + edges[:-1]) / 2).tolist(), heights.tolist(), "bars"
        )
        judge = LABELS.get(self.judged_by, self.judged_by)
        return Page(
            f"{self.model}: noise audit of {counted(self.provenance.rows_used, 'row')}",
            (
                f"What this procedure found is {verdict} (p = {self.p_value:.2g}, from "
                f"{counted(self.shuffles, 'shuffle')})."
            ),
            tables=[Table("", ("", "Real", "Noise, median", "Noise, middle 95%"), rows)],
            notes=[]
            if share is None
            else [
                f"On pure noise, the overall test called {share:.0%} of its "
                "final models significant."
            ],
            cautions=self.cautions,
            charts=[
                Chart(
                    "What noise alone gives",
                    LABELS.get(first, first),
                    "shuffles",
                    [bars],
                    [("real", self.real[first])],
                )
            ],
            methods=(
                f"The whole procedure ({self.model}) was rerun {self.shuffles:,} times "
                f"on targets {self.scheme}. "
                f"Ranked by the {judge}, the real result had a permutation "
                f"p-value of {self.p_value:.2g}. "
                "The audit was made with trueerror."
            ),
        )
