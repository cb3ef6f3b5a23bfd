"""Essays, prompts, score scales and the corpora that hold them."""
