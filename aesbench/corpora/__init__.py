"""The catalogue of corpora: built-in readers, users' own tables, storage and statistics."""
