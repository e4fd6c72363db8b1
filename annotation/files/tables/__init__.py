"""From CSV, xlsx or JSON to a `Table` of text. Start at `reader.read_table`."""
