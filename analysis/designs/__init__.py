"""Carries out a stored study's design, and records what its analysis must know."""
