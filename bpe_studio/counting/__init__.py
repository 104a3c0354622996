"""From sources to the counts of their distinct pieces."""
