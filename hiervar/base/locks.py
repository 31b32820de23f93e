"""One run at a time in a folder."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hiervar.base.errors import InputError
from hiervar.base.staging import check_writable_folder

LOCK = ".hiervar.lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)  # as on a Lustre mounted without them


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. It is made if need be, and then goes again if it stays empty.

    The system drops the lock when its process ends, however that happens, so the file alone blocks nobody.
    """
    check_writable_folder(folder)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    with _take_lock(folder):
        try:
            yield
        finally:
            (folder / LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                for path in made:
                    path.rmdir()


def _take_lock(folder: Path) -> BinaryIO:
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / LOCK).open("ab")  # NFS locks only a file that is open for writing
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in _NO_LOCKS:
                return file
            file.close()
            raise InputError(f"Another run is using {folder}. Wait for it to end, or choose another folder.") from error
        # A run that ended just now has removed the file that was opened, and a lock on that would keep nobody out.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), (folder / LOCK).stat()):
                return file
        file.close()
