"""Outside programs that tests call."""

import os
import shutil

import pytest


def program(*names):
    """Return the path of the first of `names` on PATH. Without any, skip the test, or fail it if CI is set."""
    for name in names:
        if path := shutil.which(name):
            return path
    message = f"This test calls {names[0]}, which is not on PATH. Install it."
    if "CI" in os.environ:
        pytest.fail(message, pytrace=False)
    pytest.skip(message)
