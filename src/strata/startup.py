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


class _CompiledModule(SourceFileLoader):
    def __init__(self, name: str, path: str, compiled: bytes) -> None:
        super().__init__(name, path)
        self._compiled = compiled

    def get_code(self, fullname: str) -> "CodeType | None":
        code: CodeType = marshal.loads(self._compiled)
        # If it was compiled elsewhere, Python corrects the paths that a traceback would show.
        return code if code.co_filename == self.path else super().get_code(fullname)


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
        if spec := _compiled(name, path[0], stem):
            return spec
        package = f"{path[0]}{os.sep}{stem}"
        if spec := _compiled(name, package, "__init__"):
            spec.submodule_search_locations = [package]
        return spec


def _compiled(name: str, folder: str, stem: str) -> ModuleSpec | None:
    source = f"{folder}{os.sep}{stem}.py"
    cached = f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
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


def import_lightly(*libraries: str) -> None:
    """Import these, less what they would bring in for nothing."""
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


def import_for_the_index() -> None:
    import_lightly("pathlib", "msgspec", "zstandard")
