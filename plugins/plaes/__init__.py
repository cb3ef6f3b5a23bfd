"""The plaes models."""
