"""Numba functions over flat arrays. They never allocate, and they release the GIL."""
