"""Results in the forms that a paper needs."""
