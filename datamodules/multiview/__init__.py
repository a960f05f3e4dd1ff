"""Datasets of calibrated views."""
