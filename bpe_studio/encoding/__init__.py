"""From text to IDs and back."""
