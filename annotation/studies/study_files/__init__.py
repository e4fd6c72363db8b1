"""From a study's YAML file, and the files that it names, to checked settings."""
