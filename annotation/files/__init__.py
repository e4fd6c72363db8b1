"""Reading and writing the files that users bring and take away. No Django."""
