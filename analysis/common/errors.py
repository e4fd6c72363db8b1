class InputError(ValueError):
    """Input that cannot be used. The message names the place and the remedy, and is shown to the user as it is."""
