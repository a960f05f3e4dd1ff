"""Datasets of colour photos with 2D labels."""
