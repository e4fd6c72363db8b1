"""The Contexts tab."""
