"""The vocabulary table, the Words view, and the trees that explain a token."""
