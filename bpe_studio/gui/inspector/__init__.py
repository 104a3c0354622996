"""The Inspect panel: text coloured by token, beside its IDs."""
