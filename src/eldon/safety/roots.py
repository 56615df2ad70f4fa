"""Which paths may be read and written."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from eldon.core.errors import EldonError
from eldon.core.files import entries
from eldon.core.home import Home

KEYS_IN_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".pki"),
    *(".netrc", "_netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".vault-token"),
    *(".cargo/credentials.toml", ".cache/huggingface/token", ".cache/huggingface/stored_tokens"),
    *(".config/gcloud", ".config/gh", ".config/rclone", ".config/op", ".local/share/keyrings"),
    *(".bash_history", ".zsh_history", ".python_history"),
    *(".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware"),
    *("Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome"),
    *("Library/Application Support/Firefox", "AppData/Roaming/Mozilla", "AppData/Local/Google/Chrome"),
    *("AppData/Local/Microsoft/Edge", "AppData/Local/Microsoft/Credentials", "AppData/Roaming/Microsoft/Protect"),
    *("AppData/Roaming/Microsoft/Credentials", "AppData/Roaming/gcloud", "AppData/Roaming/GitHub CLI"),
)
KEYS_ANYWHERE = (".ssh", ".gnupg", ".aws", ".netrc", ".git-credentials")

SELF_RUNNING_IN_HOME = (
    *(".config/fish", ".config/git", ".config/autostart", ".config/systemd", ".config/environment.d"),
    *(".config/powershell", ".local/bin", ".xinitrc", ".xprofile", ".xsession", ".pam_environment"),
    *("Library/LaunchAgents", "Documents/PowerShell", "Documents/WindowsPowerShell"),
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
)
SELF_RUNNING_ANYWHERE = (
    *(".git", ".gitconfig", ".husky", ".envrc", ".vscode/tasks.json", ".mcp.json"),
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout"),
)


class Roots:
    """Its methods take resolved paths, and say why one is off limits, or None."""

    def __init__(self, workspace: Path, home: Home) -> None:
        self.workspace = workspace
        self.folders = (workspace, *_listed_roots(home))
        user = Path.home()
        self.own = (home.root, home.cache)
        """ELDON's settings, policy, database and downloads."""
        self.keys = _with_targets(user / name for name in KEYS_IN_HOME)
        self.self_running = _with_targets(user / name for name in (*SELF_RUNNING_IN_HOME, *SELF_RUNNING_ANYWHERE))
        self.program = _with_targets([Path(__file__).parents[1], Path(sys.prefix), Path(os.__file__).parent])
        """ELDON's code, its libraries and Python's own."""
        self._own = _pattern(self.own)
        self._keys = _pattern(self.keys, KEYS_ANYWHERE)
        self._self_running = _pattern(self.self_running, SELF_RUNNING_ANYWHERE)
        self._program = _pattern(self.program)

    def resolve(self, path: str, base: Path | None = None) -> Path:
        return Path(os.path.realpath((base or self.workspace) / os.path.expanduser(path)))

    def secret(self, path: Path | str) -> str | None:
        if self._own.search(os.fspath(path)):
            return "belongs to ELDON itself"
        return "holds keys or passwords" if self._keys.search(os.fspath(path)) else None

    def unreadable(self, path: Path) -> str | None:
        if not any(path.is_relative_to(folder) for folder in self.folders):
            hint = f"Give a path inside it, such as {path.name or '.'}; only the user can add a folder, in fs_roots.txt"
            return self.secret(path) or f"is outside the workspace. {hint}"
        return self.secret(path)

    def unwritable(self, path: Path) -> str | None:
        return self.unreadable(path) or self.read_only(path)

    def read_only(self, path: Path | str) -> str | None:
        if self._self_running.search(os.fspath(path)):
            return "can make code run by itself, so only the user may change it"
        return "is part of ELDON itself" if self._program.search(os.fspath(path)) else None


def _listed_roots(home: Home) -> list[Path]:
    folders = []
    for entry in entries(home.read("fs_roots.txt")):
        folder = Path(os.path.expandvars(entry.strip("\"'"))).expanduser()
        if not folder.is_absolute():
            raise EldonError(f"{home.root / 'fs_roots.txt'}: {entry} is not an absolute path.")
        folders.append(folder.resolve())
    return folders


def _with_targets(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Dotfiles are often links into a repository, where they need the same protection."""
    return tuple(dict.fromkeys(form for path in paths for form in (path, Path(os.path.realpath(path)))))


def _pattern(folders: Iterable[Path], names: Iterable[str] = ()) -> re.Pattern[str]:
    """Matches those paths and what is below them, in any case: on most laptops `.GIT` is `.git`."""
    separator = re.escape(os.sep)
    options = ["^(?:" + "|".join(re.escape(str(folder)) for folder in folders) + ")"]
    options += [separator + re.escape(os.path.normpath(name)) for name in names]
    # Windows ignores trailing dots and spaces, and reads `name:stream` as part of `name`.
    return re.compile(rf"(?:{'|'.join(options)})[. ]*(?:$|:|{separator})", re.IGNORECASE)
