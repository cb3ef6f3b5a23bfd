"""Metrics, significance tests and comparisons."""
