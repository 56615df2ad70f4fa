"""The Berkeley Function Calling Leaderboard's data and checker, from the bfcl-eval wheel, which is not installed."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.support import lab

RELEASE = "2026.3.23"
# BFCL writes types as Python, Java and JavaScript do. Clients that run it send these in their place.
JSON_TYPES = {
    **dict.fromkeys(("dict", "HashMap", "Hashtable"), "object"),
    **dict.fromkeys(("tuple", "list", "Array", "ArrayList", "Queue", "Stack"), "array"),
    **dict.fromkeys(("float", "double"), "number"),
    **dict.fromkeys(("long", "short", "byte", "Bigint"), "integer"),
    **dict.fromkeys(("String", "char", "any"), "string"),
    **dict.fromkeys(("Boolean", "bool"), "boolean"),
}


def wheel() -> Path:
    path = lab.CACHE / "bfcl" / f"bfcl_eval-{RELEASE}-py3-none-any.whl"
    if not path.exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", str(path.parent)]
        subprocess.run([*pip, f"bfcl-eval=={RELEASE}"], check=True)
    return path


def with_json_types(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: JSON_TYPES.get(item, item) if key == "type" and isinstance(item, str) else with_json_types(item)
        for key, item in value.items()
    }
