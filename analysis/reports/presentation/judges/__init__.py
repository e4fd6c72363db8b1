"""How judges agree with people, a topic to a module."""
