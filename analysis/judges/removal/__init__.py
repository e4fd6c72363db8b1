"""Removing a judge from a study, whether it was imported or run here."""
