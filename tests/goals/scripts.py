"""What a scripted model says in a goal, and a quick way to give commands."""

import json
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from subprocess import CompletedProcess

import pytest

from eldon.cli.main import main
from tests.support.script import call


def plan(*jobs):
    """Each job is its title, then its file and command if it has them."""
    padded = ((*job, "", "")[:3] for job in jobs)
    return json.dumps(
        {"jobs": [{"title": t, "produces": "", "output_file": f, "test_command": c} for t, f, c in padded]}
    )


def writes(path, answer="Written."):
    return [call("fs_write", path=path, content="text"), answer]


def give_up(job_id, why):
    return call("goal_check", job_id=job_id, status="stuck", result=why)


def command(*words):
    """`eldon ...` in this process, which spares a start of Python."""
    with redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err, pytest.raises(SystemExit) as exit:
        main(list(map(str, words)))
    return CompletedProcess(words, exit.value.code, out.getvalue(), err.getvalue())


def command_json(*words):
    return json.loads(command(*words).stdout)
