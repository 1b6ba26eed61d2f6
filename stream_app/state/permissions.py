"""Who may read a state file, its log and its draft. They hold personal data."""

import os
from contextlib import suppress
from pathlib import Path

PRIVATE = 0o600

_GROUP_READ_WRITE = 0o060
_ANY_FOR_OTHERS = 0o007


def restrict_like(descriptor: int, state_file: Path) -> None:
    """Make an open file private, unless the state file is shared with a group and nobody else.

    A state file that everyone can read is what a default umask leaves. That is not taken as a
    choice to share it.
    """
    mode = PRIVATE
    if state_file.exists():
        status = state_file.stat()
        has_same_group = _copy_ownership(descriptor, status)
        if has_same_group and not status.st_mode & _ANY_FOR_OTHERS:
            mode |= status.st_mode & _GROUP_READ_WRITE
    if os.fstat(descriptor).st_mode & 0o777 != mode:
        with suppress(PermissionError):  # a colleague's log, or a file system without modes
            os.fchmod(descriptor, mode)


def _copy_ownership(descriptor: int, original: os.stat_result) -> bool:
    """Give an open file the original's group, and as root its owner too. Say whether it worked."""
    owner = original.st_uid if os.geteuid() == 0 else -1  # -1 leaves the owner as it is
    try:
        os.fchown(descriptor, owner, original.st_gid)
    except OSError:
        return False
    return True
