"""The rankcal models."""
