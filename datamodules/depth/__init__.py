"""Datasets of depth frames."""
