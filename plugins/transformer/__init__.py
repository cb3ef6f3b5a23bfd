"""The transformer models."""
