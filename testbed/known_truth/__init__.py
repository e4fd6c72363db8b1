"""Simulated studies whose true rates and effects are known, and ways to count how often the statistics find them."""
