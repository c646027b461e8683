"""What a study asks for. `files` reads it, `keys` checks each key, and `arms` expands it into `variants`."""

from palm.studies.spec.arms import parse
from palm.studies.spec.files import Source, read, text_of
from palm.studies.spec.keys import KEYS, ONLY_AT_THE_TOP
from palm.studies.spec.recipes import RECIPES
from palm.studies.spec.variants import HEADLINE, Settings, Spec, Variant

__all__ = [
    "HEADLINE",
    "KEYS",
    "ONLY_AT_THE_TOP",
    "RECIPES",
    "Settings",
    "Source",
    "Spec",
    "Variant",
    "parse",
    "read",
    "text_of",
]
