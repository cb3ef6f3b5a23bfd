"""``audit``: robustness, length bias, fairness, and agreement with the raters."""
