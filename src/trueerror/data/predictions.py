"""What a model says of some rows."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trueerror.data.arrays import Floats

Output = Literal["number", "probability", "score", "label", "risk"]


@dataclass(frozen=True, eq=False)
class Predictions:
    """`scores` hold a number a row: a quantity, or the event's probability or score. With several
    classes they have a last axis, of classes; for a censored target, see `Censored`.
    Leading axes hold several sets of predictions.

    `own_labels` are the codes of the classes that the model chose. `baseline` is what a model with
    no predictors says of the same rows. `memo` lets metrics share their work on these predictions.
    """

    kind: Output
    scores: Floats
    own_labels: Floats | None = None
    baseline: "Predictions | None" = None
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def labels(self) -> Floats:
        return (self.scores > 0.5).astype(float) if self.own_labels is None else self.own_labels

    def __getitem__(self, index: Any) -> "Predictions":
        """Indexes the leading axis."""
        labels = None if self.own_labels is None else self.own_labels[index]
        baseline = None if self.baseline is None else self.baseline[index]
        return Predictions(self.kind, self.scores[index], labels, baseline)
