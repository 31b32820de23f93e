"""The folders of outside data. A check that lacks its folder fails, so that a pass always means something."""

import os
from pathlib import Path

import pytest

VARIABLE = "HIERVAR_VALIDATION_DATA"
REMEDY = f"Set {VARIABLE} to a folder that holds realdata/ and reference/, as validation/README.md describes."


def data_folder(name):
    if not os.environ.get(VARIABLE):
        pytest.fail(f"{VARIABLE} is not set. {REMEDY}", pytrace=False)
    folder = Path(os.environ[VARIABLE], name).resolve()
    if not folder.is_dir():
        pytest.fail(f"There is no folder {folder}. {REMEDY}", pytrace=False)
    return folder


@pytest.fixture(scope="session")
def realdata():
    return data_folder("realdata")


@pytest.fixture(scope="session")
def glowr():
    return data_folder("reference/glow")
