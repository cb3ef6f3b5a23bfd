"""Essays, prompts, score scales, and the tables that they are read from."""
