"""Labelled renders of the hand model: poses, forearms and sensor noise."""
