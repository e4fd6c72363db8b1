"""From the disk, an upload or a zip to bytes and text, within limits on size."""
