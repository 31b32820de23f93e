"""Priors: functions from `Scores` to `Effects`."""
