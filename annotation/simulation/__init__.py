"""Simulated annotators, who go through the real pages over HTTP."""
