"""Metrics and calibration fitting."""
