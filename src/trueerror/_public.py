"""The public names."""

from trueerror.data.files import read
from trueerror.errors import Caution, Error, FitError, InputError
from trueerror.methods.bootstrap import Bootstrap
from trueerror.methods.nested import NestedInterval
from trueerror.methods.validation import CrossValidation, Forward, Holdout, LeaveOneOut, Training
from trueerror.models.linear import linear
from trueerror.results.audit import Audit
from trueerror.results.comparison import Comparison
from trueerror.results.criteria import Criteria
from trueerror.results.curves import Curve, LearningCurve
from trueerror.results.estimate import Estimate
from trueerror.results.report import Report
from trueerror.results.simulation import Simulation
from trueerror.sealing.seal import Seal, open_seal, seal
from trueerror.selection.best_of import best_of
from trueerror.selection.terms import best_subset, screen, stepwise
from trueerror.studies.assess import assess
from trueerror.studies.audit import audit
from trueerror.studies.compare import compare
from trueerror.studies.curve import curve
from trueerror.studies.learning_curve import learning_curve
from trueerror.studies.score import score
from trueerror.studies.simulate import simulate
from trueerror.studies.verbs import criteria, estimate, fit

__all__ = [
    "Audit",
    "Bootstrap",
    "Caution",
    "Comparison",
    "Criteria",
    "CrossValidation",
    "Curve",
    "Error",
    "Estimate",
    "FitError",
    "Forward",
    "Holdout",
    "InputError",
    "LearningCurve",
    "LeaveOneOut",
    "NestedInterval",
    "Report",
    "Seal",
    "Simulation",
    "Training",
    "assess",
    "audit",
    "best_of",
    "best_subset",
    "compare",
    "criteria",
    "curve",
    "estimate",
    "fit",
    "learning_curve",
    "linear",
    "open_seal",
    "read",
    "score",
    "screen",
    "seal",
    "simulate",
    "stepwise",
]
