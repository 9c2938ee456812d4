"""Skipping the tests that use what Windows or macOS lacks, as told from their own source."""

import inspect
import re
import sys

import pytest

_LINUX_ONLY = r"/proc\b|/dev/(?:shm|full)|\bunshare\b|memfd|pidfd|prlimit|sched_|strace|surrogate"
_POSIX_ONLY = (
    r"\bos\.(?:fork|kill|killpg|mkfifo|gete?uid|openpty|setsid|umask|chown)\b|\b(?:fcntl|pty)\b"
    r"|\bresource\.|\bSIG[A-Z]{3,}|AF_UNIX|chmod|st_mode|symlink|#!/|/dev/|/bin/"
    r"""|["'](?:sh|bash|bin)["']"""
)
_LACKING = {"darwin": _LINUX_ONLY, "win32": f"{_LINUX_ONLY}|{_POSIX_ONLY}"}
# Files that cannot be imported there, or that are wholly about what it lacks.
_FILES = {
    "darwin": ["real_harnesses", "hooks/test_resident.py"],
    "win32": ["real_harnesses", "hooks/test_resident.py", "cli/test_completion.py"],
}
IGNORED = _FILES.get(sys.platform, [])


def lacked_by(test, platform):
    """The first thing that a test, or a helper that it names, uses and the platform lacks."""
    named = [test.__globals__.get(name) for name in test.__code__.co_names]
    helpers = [each for each in named if inspect.isfunction(each)]
    source = "".join(map(inspect.getsource, (test, *helpers)))
    match = re.search(_LACKING[platform], source)
    return match[0] if match else None


def skip_what_cannot_run(items):
    if sys.platform not in _LACKING:
        return
    for item in items:
        test = inspect.unwrap(item.function)
        if thing := lacked_by(test, sys.platform):
            item.add_marker(pytest.mark.skip(f"It uses {thing}, which {sys.platform} lacks."))
