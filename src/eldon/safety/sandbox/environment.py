"""A program's environment. Only what is listed here gets in, so no secret does."""

import os
import sys
from pathlib import Path

_KEPT = (
    *("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME"),
    *("JAVA_HOME", "GOROOT", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "SDKROOT", "DEVELOPER_DIR"),
)
_KEPT_UNCONFINED = (
    *("HOME", "USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMFILES", "PROGRAMFILES(X86)"),
    *("NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE"),
)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
)
_ADDRESSES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "GOPROXY"),
)
_FIXED = {
    # Python would trust its cached bytecode after an edit of the same size within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
}
# Packages that the user has fetched: the variable, its usual folder in the home, and the parts that hold no token.
_DOWNLOADS = (("CARGO_HOME", ".cargo", ("registry", "git")), ("GOMODCACHE", "go/pkg/mod", ("",)))


def environment(temp: str, *, confined: bool, network: bool) -> dict[str, str]:
    variables = _FIXED | _inherited(_KEPT) | dict.fromkeys(("TEMP", "TMP") if sys.platform == "win32" else (), temp)
    variables |= {"TMPDIR": temp} | ({"HOME": temp} if confined else _inherited(_KEPT_UNCONFINED))
    if network or not confined:
        # An address with an @ holds a password.
        return variables | {
            name: value for name, value in _inherited(_CERTIFICATES + _ADDRESSES).items() if "@" not in value
        }
    return variables | {variable: _downloads(variable, usual) for variable, usual, _ in _DOWNLOADS}


def named_paths(*, network: bool) -> list[str]:
    """The files that the environment points to."""
    if network:
        return [path for path in _inherited(_CERTIFICATES).values() if os.path.isabs(path)]
    return [os.path.join(_downloads(variable, usual), part) for variable, usual, parts in _DOWNLOADS for part in parts]


def _downloads(variable: str, usual: str) -> str:
    return os.path.abspath(os.environ.get(variable) or Path.home() / usual)


def _inherited(names: tuple[str, ...]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
