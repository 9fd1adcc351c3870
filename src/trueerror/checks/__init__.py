"""Checks for what can make a sound method give a wrong number."""

from trueerror.checks.losses import loss_cautions, small_sample_notes
from trueerror.checks.suite import run_checks

__all__ = ["loss_cautions", "run_checks", "small_sample_notes"]
