"""A whole installation in one file, whichever database it uses. docs/operator/backups.md gives the format."""
