"""The former name of `planning.given`."""

from melonnet.planning.given import from_json, seed_of, to_json
from melonnet.planning.given import given_settings as given

__all__ = ["from_json", "given", "seed_of", "to_json"]
