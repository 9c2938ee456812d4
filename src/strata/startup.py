"""Importing libraries without what they bring in for nothing. A library's user never runs this.

Most of a command's time goes on imports. This changes how long they take, never what they give.
"""

import sys
from types import ModuleType

# What our libraries import and seldom use, and any little that they do need of it at once.
_SELDOM_USED: dict[str, dict[str, object]] = {
    "ipaddress": {},
    "textwrap": {},
    "msgspec.inspect": {},
    "msgspec.toml": {},
    "msgspec.yaml": {},
    "platform": {"python_implementation": lambda: "CPython"}  # msgspec runs on no other
    | ({"system": lambda: "Linux"} if sys.platform == "linux" else {}),
    # Our messages are in English, and so must those be that argparse puts among them.
    "gettext": {"gettext": str, "ngettext": lambda one, many, count: one if count == 1 else many},
}


class _Deferred(ModuleType):
    """Takes a module's place, and imports it when something in it is first used."""

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("__"):  # the import system asks for these
            raise AttributeError(attribute)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        __import__(self.__name__)
        return getattr(sys.modules[self.__name__], attribute)


def import_lightly(*libraries: str) -> None:
    """Import these. What they seldom use is imported when they first use it."""
    stand_ins: dict[str, ModuleType | None] = {}
    for name in _SELDOM_USED.keys() - sys.modules.keys():
        stand_ins[name] = deferred = _Deferred(name)
        vars(deferred).update(_SELDOM_USED[name])
    # msgspec takes this if it can, and with it `inspect`, `ast` and `dis`. It can do without.
    if "typing_extensions" not in sys.modules:
        stand_ins["typing_extensions"] = None
    sys.modules.update(stand_ins)  # type: ignore[arg-type]
    try:
        for library in libraries:
            __import__(library)
    finally:
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
