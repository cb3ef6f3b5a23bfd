"""The adherence models."""
