"""Model specs, the plugins that register them, and the one function that fits a model."""
