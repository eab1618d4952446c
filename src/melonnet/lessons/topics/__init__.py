"""One module for each lesson, whose `build_page` takes that lesson's settings as keywords."""
