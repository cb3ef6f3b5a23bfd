"""The hierarchical models."""
