"""Showing a document's Markdown as formatted text.

Whoever reads it may be about to make it bind, so HTML and comments stay text, and a link shows
where it leads. Nothing is fetched from another host. The page also offers the text as written.
"""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from strata.views.lines import printable

_SUFFIXES = (".md", ".mdx", ".mdc", ".markdown")


class _Renderer(RendererHTML):
    def heading_open(self, *_: object) -> str:
        return "<h3>"  # the page has its own outline

    def heading_close(self, *_: object) -> str:
        return "</h3>"

    def th_open(self, *_: object) -> str:
        return "<th>"  # without the inline style, which the page's policy forbids

    def td_open(self, *_: object) -> str:
        return "<td>"

    def link_open(self, *_: object) -> str:
        return ""

    def link_close(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        opening = next(tokens[n] for n in range(index, -1, -1) if tokens[n].type == "link_open")
        target = " ".join(str(value) for value in opening.attrs.values())
        return f' <span class="dim">({escape(target)})</span>'


_MARKDOWN = MarkdownIt("commonmark", {"html": False}, renderer_cls=_Renderer)
_MARKDOWN.enable("table").disable(["image", "reference", "autolink", "entity"])


def formatted(passage: str, file: str) -> Markup | None:
    """The passage as HTML, or None if its file is not Markdown."""
    if not file.lower().endswith(_SUFFIXES):
        return None
    return Markup(_MARKDOWN.render(printable(passage)))
