"""From the counts of pieces to merges."""
