"""The baselines models."""
