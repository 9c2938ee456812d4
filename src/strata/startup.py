"""What a short-lived process does first. A library's user never runs this.

Most of a command's time goes on imports. This changes how long they take, never what they give.
"""

import marshal
import os
import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

TYPE_CHECKING = False  # importing typing would slow every hook
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType
else:
    ModuleType = type(sys)

# What msgspec and pathlib import for features that few commands use.
_SELDOM_USED = (
    "ipaddress",
    "textwrap",
    "platform",
    "msgspec.inspect",
    "msgspec.toml",
    "msgspec.yaml",
)


class _CompiledModule(SourceFileLoader):
    def __init__(self, name: str, path: str, compiled: bytes) -> None:
        super().__init__(name, path)
        self._compiled = compiled

    def get_code(self, fullname: str) -> "CodeType":
        code: CodeType = marshal.loads(self._compiled)
        return code


class _OwnModules:
    """Finds our compiled modules where Python keeps them, without its search.

    That search costs more than running most of them. Whatever is not compiled, or has changed
    since, is left to Python.
    """

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: object = None
    ) -> ModuleSpec | None:
        if not (path and name.startswith("strata.")):
            return None
        stem = name.rpartition(".")[2]
        source = f"{path[0]}{os.sep}{stem}.py"
        cached = f"{path[0]}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
        try:
            status = os.stat(source)
            with open(cached, "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        # The header is PEP 552's: no flags, then the source's time and size.
        fields = (0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size)
        header = MAGIC_NUMBER + b"".join([field.to_bytes(4, "little") for field in fields])
        if not data.startswith(header):
            return None
        spec = ModuleSpec(name, _CompiledModule(name, source, data[len(header) :]), origin=source)
        spec.has_location = True
        spec.cached = cached
        return spec


class _Deferred(ModuleType):
    """Takes a module's place, and imports it when something in it is first used."""

    def __getattr__(self, attribute: str) -> object:
        if attribute.startswith("__"):  # the import system asks for these
            raise AttributeError(attribute)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        __import__(self.__name__)
        return getattr(sys.modules[self.__name__], attribute)


def find_own_modules_directly() -> None:
    is_usual = not (sys.flags.optimize or sys.pycache_prefix)
    if is_usual and not isinstance(sys.meta_path[0], _OwnModules):
        sys.meta_path.insert(0, _OwnModules())


def import_msgspec() -> None:
    """Import msgspec and pathlib, less what they would bring in for nothing."""
    stand_ins: dict[str, ModuleType | None] = {
        name: _Deferred(name) for name in _SELDOM_USED if name not in sys.modules
    }
    if sys.platform == "linux" and (platform := stand_ins.get("platform")):
        vars(platform)["system"] = lambda: "Linux"  # all that `uuid` asks of it
    # msgspec takes this if it can, and with it `inspect`, `ast` and `dis`. It can do without.
    if "typing_extensions" not in sys.modules:
        stand_ins["typing_extensions"] = None
    sys.modules.update(stand_ins)  # type: ignore[arg-type]
    try:
        import pathlib  # noqa: F401

        import msgspec  # noqa: F401
    finally:
        for name, stand_in in stand_ins.items():
            if sys.modules.get(name) is stand_in:
                del sys.modules[name]
