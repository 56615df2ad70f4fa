"""What a scripted model says in a goal."""

import json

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
