"""Files to frames to numbers."""
