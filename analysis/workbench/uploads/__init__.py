"""Files that come through the browser or the API: preview, mapping, import."""
