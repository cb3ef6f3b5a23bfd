"""Tokens, tags, features and their cache."""
