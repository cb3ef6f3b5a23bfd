"""Planning runs, making them in workers or on Slurm, and checking a model by trial runs."""
