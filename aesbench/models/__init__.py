"""Model specs and the plugins that register them."""
