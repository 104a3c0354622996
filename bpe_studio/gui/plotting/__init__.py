"""Charts of lines or bars, painted in the theme's colours."""
