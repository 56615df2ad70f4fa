import os
import shutil
import sys

import pytest

from tests.safety.sandbox.box import Box


@pytest.fixture
def needs():
    def require(program):
        if not shutil.which(program) and not os.environ.get("CI"):
            pytest.skip(f"{program} isn't installed")

    return require


@pytest.fixture(params={"linux": ["bubblewrap", "landlock"], "darwin": ["seatbelt"]}.get(sys.platform, []))
def box(request, eldon, monkeypatch, needs):
    if request.param == "bubblewrap":
        needs("bwrap")
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Box(eldon, request.param, monkeypatch)
