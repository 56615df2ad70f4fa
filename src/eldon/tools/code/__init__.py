"""The `code` toolset."""

from eldon.core.tool import Toolset
from eldon.tools.code.lint import lint_code
from eldon.tools.code.scaffold import site_scaffold

TOOLSET = Toolset(
    "code",
    "lint code, start a website",
    [lint_code, site_scaffold],
    cues=r"lint(?:s|ed|er|ing)?|ruff|eslint|scaffold|(?:make|create|build|start) an? (?:\w+ ){0,2}(?:web ?)?site",
)
