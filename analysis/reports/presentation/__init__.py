"""Results as sentences, tables and charts, for pages and the terminal alike."""
