"""Factorial vignette studies: drawing their vignettes, and estimating what each factor does."""
