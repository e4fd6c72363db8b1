"""Designs that save judgments, or bind the analysis beforehand. Each has its shapes, and amends a report."""
