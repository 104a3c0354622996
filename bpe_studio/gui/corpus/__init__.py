"""The project's sources: the list on the Build page, and the Corpus page."""
