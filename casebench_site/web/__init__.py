"""The pages and middleware that belong to no one feature."""
