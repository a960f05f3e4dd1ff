"""Whole jobs: training, scoring, recipes, sweeps and their reports."""
