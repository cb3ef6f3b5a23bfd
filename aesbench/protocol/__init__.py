"""What a model is given, and how a corpus is split to give it."""
