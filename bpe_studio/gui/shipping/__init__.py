"""Writing a model, or a corpus that it has encoded, to a folder."""
