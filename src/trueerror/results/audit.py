"""What a procedure finds in pure noise, beside what it found in the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueerror.display.numbers import counted, span
from trueerror.display.page import Chart, Page, PageTable, Series
from trueerror.results.result import Result, led

_SIGNIFICANT = 0.05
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
        if "f_pvalue" not in self.shuffled:
            return None
        return float(np.mean(self.shuffled["f_pvalue"] < _SIGNIFICANT))

    def records(self) -> PageTable:
        rows: list[tuple[Any, ...]] = []
        for name, values in self.shuffled.items():
            # Values that occurred, so that counts stay whole.
            quantiles = np.quantile(values, [0.5, 0.025, 0.975], method="nearest").tolist()
            rows.append((name, self.real[name], float(values.mean()), *quantiles))
        header = ("statistic", "real", "noise_mean", "noise_median", "noise_low", "noise_high")
        return PageTable("", header, rows)

    def to_dict(self) -> dict[str, Any]:
        named = ("model", "p_value", "shuffles", "judged_by", "scheme", "significant_share")
        return {
            **{n: getattr(self, n) for n in named},
            "statistics": self.records().dicts(),
            **self.shared_fields(),
        }

    @property
    def verdict(self) -> str:
        evidence = f"(p = {self.p_value:.2g}, from {counted(self.shuffles, 'shuffle')})"
        if self.p_value <= _SIGNIFICANT:
            return f"What this procedure found is more than noise gives {evidence}."
        if 1 / (1 + self.shuffles) > _SIGNIFICANT:
            return f"These are too few shuffles to tell a finding from noise {evidence}."
        return f"What this procedure found is no more than noise can give {evidence}."

    def page(self) -> Page:
        notes = []
        if (share := self.significant_share) is not None:
            notes.append(
                f"On pure noise, the overall test called {share:.0%} of its final models "
                "significant."
            )
        return Page(
            f"{self.model}: noise audit of {counted(self.provenance.rows_used, 'row')}",
            led(self.cautions, self.verdict),
            tables=[self._table()],
            notes=notes,
            cautions=self.cautions,
            charts=[self._chart()],
            methods=(
                f"The whole procedure ({self.model}) was rerun {self.shuffles:,} times on targets "
                f"{self.scheme}. Ranked by the {LABELS.get(self.judged_by, self.judged_by)}, the "
                f"real result had a permutation p-value of {self.p_value:.2g}. The audit was made "
                "with trueerror."
            ),
        )

    def _table(self) -> PageTable:
        rows = [
            (LABELS.get(str(name), name), real, median, span(low, high))
            for name, real, _, median, low, high in self.records().rows
        ]
        return PageTable("", ("", "Real", "Noise, median", "Noise, middle 95%"), rows)

    def _chart(self) -> Chart:
        name = next(iter(self.real))
        values = self.shuffled[name]
        # Values that differ only by rounding cannot fill the bins.
        margin = 1e-6 * np.abs(values).max()
        heights, edges = np.histogram(values, 25, (values.min() - margin, values.max() + margin))
        centres = (edges[1:] + edges[:-1]) / 2
        bars = Series("shuffled targets", centres.tolist(), heights.tolist(), "bars")
        marks = [("real target", self.real[name])]
        return Chart("What noise alone gives", LABELS.get(name, name), "shuffles", [bars], marks)
