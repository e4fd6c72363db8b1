"""The results of people, a topic to a module."""
