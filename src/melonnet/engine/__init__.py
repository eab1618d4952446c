"""Numbers to trained weights. Nothing here knows of files, frames or screens."""
