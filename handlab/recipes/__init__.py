"""Recipes and sweeps: plans of stages, their execution, and reports."""
