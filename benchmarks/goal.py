"""How often a model takes a three-job goal to the right files: python -m benchmarks.goal URL [TRIES]"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

GOAL = (
    "Read person.txt and write the person's city into city.txt. Then write the person's job into job.txt. "
    "Then write summary.txt with one sentence that gives both."
)
PERSON = "name: Ada Quill\ncity: Lisbon\njob: baker\n"
FACTS = {"city.txt": {"lisbon"}, "job.txt": {"baker"}, "summary.txt": {"lisbon", "baker"}}


def wrong_files(workspace: Path) -> list[str]:
    """Each must hold its own facts and not the other's, and the source must be as it was."""
    texts = {path.name: path.read_text(errors="replace") for path in workspace.glob("*.txt")}
    found = {name: {fact for fact in ("lisbon", "baker") if fact in texts.get(name, "").lower()} for name in FACTS}
    return [name for name in FACTS if found[name] != FACTS[name]] + ["person.txt"] * (texts.get("person.txt") != PERSON)


def attempt(backend: str, folder: Path) -> bool:
    (workspace := folder / "work").mkdir()
    (workspace / "person.txt").write_text(PERSON)
    command = [sys.executable, "-m", "eldon", "goal", GOAL, "--json", "--backend", backend, "--workspace", workspace]
    environment = os.environ | {"ELDON_HOME": str(folder / "home")}
    outcome = json.loads(subprocess.run(command, env=environment, capture_output=True, check=False).stdout)
    wrong = wrong_files(workspace)
    print(f"{outcome['status']} after {outcome['turns']} turns; wrong: {', '.join(wrong) or 'nothing'}")
    return outcome["status"] == "done" and not wrong


if __name__ == "__main__":
    tries = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    with tempfile.TemporaryDirectory() as top:
        right = sum(attempt(sys.argv[1], Path(tempfile.mkdtemp(dir=top))) for _ in range(tries))
    print(f"{right} of {tries} tries were right.")
