"""The guided steps from an empty study to its launch."""
