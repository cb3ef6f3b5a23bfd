"""Summaries, significance tests and rankings of rows."""
