"""What a report says of its study's design, a topic to a module."""
