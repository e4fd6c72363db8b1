"""Stores checked rows in the database. Callers hold a transaction, so a refusal leaves nothing behind."""
