"""Recruiting and paying through Prolific. docs/researcher/prolific.md is the manual."""
