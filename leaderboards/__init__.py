"""The published runs, installed so that comparisons work without a corpus."""
