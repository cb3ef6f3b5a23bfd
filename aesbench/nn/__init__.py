"""The neural toolkit."""
