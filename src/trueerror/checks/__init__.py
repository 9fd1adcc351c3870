"""Checks for what can make a sound method give a wrong number."""
