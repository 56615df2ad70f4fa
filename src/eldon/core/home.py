"""Where ELDON keeps things."""

import os
from dataclasses import dataclass
from pathlib import Path

from eldon.core.files import read_text, write_atomically

_DEFAULTS = Path(__file__).with_name("defaults")


@dataclass(frozen=True)
class Home:
    root: Path
    """The user's own: settings, policy, journal and memory."""
    cache: Path
    """Downloads, and all else that can be made again."""

    @classmethod
    def locate(cls, root: Path | None = None) -> "Home":
        import platformdirs

        chosen = root or os.environ.get("ELDON_HOME") or platformdirs.user_data_dir("eldon", appauthor=False)
        cache = os.environ.get("ELDON_CACHE") or platformdirs.user_cache_dir("eldon", appauthor=False)
        return cls(Path(chosen).expanduser().resolve(), Path(cache).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.root / "eldon.db"

    @property
    def event_log(self) -> Path:
        return self.root / "logs" / "events.jsonl"

    def run_folder(self, run_id: str) -> Path:
        return self.root / "runs" / run_id

    def prepare(self) -> None:
        """Create the home, and put in it each editable file that it lacks."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.root.iterdir()):  # A folder that holds other things keeps its permissions.
            self.root.chmod(0o700)
        for name in ("logs", "runs"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)
        for default in _DEFAULTS.iterdir():
            if not (self.root / default.name).exists():
                write_atomically(self.root / default.name, default.read_bytes(), durable=False)

    def read(self, name: str) -> str:
        """One of the editable files."""
        default = (_DEFAULTS / name).read_bytes()
        path = self.root / name
        # Loading the decoder takes longer than the rest of a start; an unedited file doesn't need it.
        return read_text(path) if path.exists() and path.read_bytes() != default else default.decode()
