"""What a test does when the machine lacks something."""

import os

import pytest


def require(found, otherwise):
    """Skips the test or, with CI=true, fails it."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(otherwise)
