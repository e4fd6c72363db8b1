"""Designs that save judgments, or bind the analysis beforehand. Each has its schemas, and adjusts a report."""
