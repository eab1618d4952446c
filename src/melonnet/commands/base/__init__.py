"""What all the commands are made of. `request.py` is the place to start."""
