"""Training a model on a whole corpus, and scoring new essays with it."""
