"""Django's two database backends, with the platform's changes."""
