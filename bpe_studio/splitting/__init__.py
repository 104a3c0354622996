"""From documents to pieces."""
