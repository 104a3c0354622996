"""The settings sheet, whose pages each have a live preview."""
