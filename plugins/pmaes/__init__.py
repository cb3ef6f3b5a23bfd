"""The pmaes models."""
