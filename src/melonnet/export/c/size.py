"""How much machine code a compiler makes of the generated functions, estimated from their text."""

import math
import re

from melonnet.messages import mark, tr

# Each pattern's bytes are a little over what `gcc -Os` spends on it for x86-64, whose code is
# longer than ARM's or RISC-V's. tests/export/test_c_size.py holds the sum to the compiler's.
_BYTES = {
    r"\n\{": 100,  # a function's entry, exit and unwinding record
    r"\bfor \(": 24,
    r"\bif \(|\?|&&|\|\|": 12,
    r"\w\[": 8,  # an array's element
    r"\b(?:exp|tanh|sin|fmod|fabs|isinf|isfinite|melon_code)\(": 20,
    r"melon_code\(": 30,  # its many arguments
    r"\d\.\d|NAN|\bnarrow;": 12,  # a constant, and its loading
    r" [-+*/]=? ": 3,
}
_PADDING = 64
_CATEGORIES = 950  # the functions that look categories up, which are always the same


def code_size(functions: str) -> int:
    """Return the bytes of these functions, and of the helpers that they call."""
    code = re.sub(r"(?s)/\*.*?\*/", "", functions)
    fixed = _PADDING + _CATEGORIES * ("melon_code" in code)
    return fixed + sum(size * len(re.findall(each, code)) for each, size in _BYTES.items())


def describe_size(size: int) -> str:
    sentence = mark("Compiled by gcc -Os, its C takes at most {size:,} bytes ({kilobytes:,}k).")
    return tr(sentence, size=size, kilobytes=math.ceil(size / 1024))
