"""Calibration, ablations, baselines and the paper's tables."""
