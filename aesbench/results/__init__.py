"""What identifies a run, its record, the store, and finding rows in it."""
