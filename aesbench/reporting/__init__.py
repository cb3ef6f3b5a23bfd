"""Leaderboards, tables and figures."""
