"""Stores checked tasks and judgments. Callers hold a transaction, so a refusal leaves nothing behind."""
