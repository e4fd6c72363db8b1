"""Drafting and reviewing contexts."""
