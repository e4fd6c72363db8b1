"""A whole installation in one file, whichever database it uses. docs/backups.md gives the format."""
