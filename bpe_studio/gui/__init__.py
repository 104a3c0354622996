"""The window. It holds no tokenizer logic, and imports Numba only off the GUI thread."""
