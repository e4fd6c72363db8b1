"""Checks a table that has the platform's columns. There is a module for each kind of file."""
