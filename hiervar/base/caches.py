"""Where compiled code goes if the home folder is read-only, as in many containers."""

import atexit
import os
import shlex
import shutil
from pathlib import Path
from tempfile import mkdtemp

from hiervar.base.staging import is_writable_folder


def give_pytensor_a_folder() -> None:
    """PyTensor cannot be imported without a folder to write in. If its usual one will not do, lend it a private one."""
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "base_compiledir" in flags or is_writable_folder(Path(os.path.expanduser("~/.pytensor"))):
        return
    folder = mkdtemp(prefix="hiervar-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={shlex.quote(folder)},{flags}"
