"""Systems outside the harness: their folds, and their predictions in and out."""
