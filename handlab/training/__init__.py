"""The trainer, its configs and callbacks, and evaluation."""
