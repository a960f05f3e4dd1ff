"""Fits the hand model to joints or to depth."""
