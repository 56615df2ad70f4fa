"""Programs from npm, installed on first use."""

import os
import shutil
import subprocess

import pytest
from filelock import FileLock

from tests.support import lab


def installed(package, version):
    """The node_modules folder that holds `package`."""
    npm = shutil.which("npm")
    if not npm and not os.environ.get("CI"):
        pytest.skip("npm is not installed")
    prefix = lab.CACHE / "npm" / f"{package.rpartition('/')[2]}-{version}"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "complete").exists():
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", f"--prefix={prefix}"]
            subprocess.run([npm, "install", *flags, f"{package}@{version}"], check=True)
            (prefix / "complete").touch()
    return prefix / "node_modules"
