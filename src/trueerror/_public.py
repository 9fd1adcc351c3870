"""The public names."""

from trueerror.data.files import read
from trueerror.errors import Caution, Error, FitError, InputError
from trueerror.methods.bootstrap import Bootstrap
from trueerror.methods.validation import CrossValidation, Forward, Holdout, LeaveOneOut, Training
from trueerror.models.linear import linear
from trueerror.results.criteria import Criteria
from trueerror.results.estimate import Estimate
from trueerror.results.report import Report
from trueerror.studies.assess import assess
from trueerror.studies.score import score
from trueerror.studies.verbs import criteria, estimate, fit

__all__ = [
    "Bootstrap",
    "Caution",
    "Criteria",
    "CrossValidation",
    "Error",
    "Estimate",
    "FitError",
    "Forward",
    "Holdout",
    "InputError",
    "LeaveOneOut",
    "Report",
    "Training",
    "assess",
    "criteria",
    "estimate",
    "fit",
    "linear",
    "read",
    "score",
]
