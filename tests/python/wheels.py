"""Builds the package's wheel, and installs it in a temporary folder."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT

SCRATCH = tempfile.TemporaryDirectory()
INSTALLED = Path(SCRATCH.name, "installed")


def pip_install(source, *flags):
    offline = "--no-index", "--no-build-isolation", "--disable-pip-version-check"
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, *flags, source], check=True)


subprocess.run([ROOT / "scripts/package", "-o", SCRATCH.name, "wheel"], check=True)
(WHEEL,) = Path(SCRATCH.name).glob("*.whl")
pip_install(WHEEL, "--quiet", "--no-deps", "--target", INSTALLED)
