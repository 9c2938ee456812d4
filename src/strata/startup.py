"""What a short-lived process does first. A library's user never runs this."""

import sys


def import_msgspec() -> None:
    """Without typing_extensions, which msgspec takes if it can and does not need on Python 3.11.

    It brings in `inspect`, `ast` and `dis`, which cost a tenth of a whole command.
    """
    name = "typing_extensions"
    hidden = sys.modules.setdefault(name, None) is None  # type: ignore[arg-type]
    try:
        import msgspec  # noqa: F401
    finally:
        if hidden:
            del sys.modules[name]
