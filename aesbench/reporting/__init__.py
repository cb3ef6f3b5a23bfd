"""Rendering results as text, tables and figures. Nothing here trains a model or stores a file."""
