"""Finding a file's language among the modules in `languages/`."""

import importlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from strata.anchors.file_types import is_document, suffix
from strata.anchors.parse import languages
from strata.anchors.parse.language import Language


@cache
def all_languages() -> list[Language]:
    # Not `pkgutil`, whose import of `inspect` would slow the hooks.
    paths = sorted(Path(languages.__file__).parent.glob("[a-z]*.py"))
    modules = [importlib.import_module(f"{languages.__name__}.{path.stem}") for path in paths]
    return [language for module in modules for language in module.LANGUAGES]


@cache
def _by_suffix() -> dict[str, Language]:
    return {ending: language for language in all_languages() for ending in language.suffixes}


def language_of(file: str) -> Language | None:
    return _by_suffix().get(suffix(file))


@cache
def missing_package(grammar: str) -> str | None:
    """The package that a grammar needs and that is not installed, as where it has no wheel."""
    for module in ("tree_sitter", grammar.partition(":")[0]):
        if not find_spec(module):
            return module.replace("_", "-")
    return None


def family(file: str) -> str:
    """A name that two files share if an anchor may have moved from one to the other."""
    if language := language_of(file):
        return language.family or language.name
    return "document" if is_document(file) else f".{suffix(file)}"
