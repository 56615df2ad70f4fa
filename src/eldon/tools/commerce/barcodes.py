"""Checking a barcode's digits."""

import re

from eldon.core.errors import ToolError


def checked(text: str) -> str:
    """The code as the databases know it: a short UPC-E in its long form, an ISBN-10 as an EAN."""
    code = re.sub(r"[\s-]", "", text).upper()
    if re.fullmatch(r"[0-9]{9}[0-9X]", code) and _is_isbn(code):
        return f"978{code[:9]}{check_digit('978' + code[:9])}"
    if not re.fullmatch(r"[0-9]{8}|[0-9]{12,14}", code):
        lost_zero = re.fullmatch(r"[0-9]{10,11}", code)
        hint = " A spreadsheet may have dropped its leading zeros." if lost_zero else ""
        raise ToolError(f"A barcode has 8, 12, 13 or 14 digits, or is a valid ISBN-10.{hint}")
    readings = [_expanded(code), code] if re.fullmatch("0.{7}", code) else [code]
    for reading in readings:
        if check_digit(reading[:-1]) == reading[-1]:
            return reading
    raise ToolError(f"The check digit of {code} is wrong, so a digit was misread. Check the code.")


def check_digit(digits: str) -> str:
    return str(-sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(digits))) % 10)


def _is_isbn(code: str) -> bool:
    return sum(place * "0123456789X".index(digit) for place, digit in enumerate(code, 1)) % 11 == 0


def _expanded(short: str) -> str:
    """A UPC-E leaves out a run of zeros, and its seventh digit says where."""
    match short[6]:
        case "0" | "1" | "2":
            return f"{short[:3]}{short[6]}0000{short[3:6]}{short[7]}"
        case "3":
            return f"{short[:4]}00000{short[4:6]}{short[7]}"
        case "4":
            return f"{short[:5]}00000{short[5]}{short[7]}"
        case _:
            return f"{short[:6]}0000{short[6:]}"
