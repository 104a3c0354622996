"""The current model: the bar that chooses and sizes it, and the sheet that describes it."""
