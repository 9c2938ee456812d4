"""How the index compresses each event's line and each record's state.

Hashes do not compress, so up to three values that the row holds in other columns are first replaced
by marks. The schema's views call `unpacked`, and so queries read plain JSON.
"""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zstandard import ZstdCompressionDict

_MAGIC = b"\x28\xb5\x2f\xfd"  # every Zstandard frame starts so
# What most lines and states have in common. A change here rebuilds every index.
DICTIONARY = (
    b'"sections":{"subject":"tags":["sources":["paths":["cited":[],"passage":"part":"reason":"'
    b'"supersedes":["superseded_by":["changed_at":"flags":["trust":"evidence":["prev":["by":["'
    b'"links":[{"rel":"depends_on","target":"related_to":["told":[{"id":"","hash":"'
    b'"harness":"claude-code","model":"claude-","lineage":"anthropic"'
    b'","anchors":[{"file":"src/.py","form":"symbol","symbol":"","lines":[1,2],"commit":"'
    b'","fingerprints":{"file1":"","text1":"","tree1":"","grammar1":"","extra1":"e3b0c442",'
    b'"name1":"","sample1":""}}],"salt":"'
    b'{"crc":"","id":"\1","name":"decision.","kind":"constraint","base":"project",'
    b'"scope":"project","branch":"main","at":"\2","author":{"type":"agent","user":"'
    b'"scope":"project"},"content":{"title":"","why":"","slug":"'
    b'"},"links":[],"proposed":"context","here":true,"merged":true,"origin":"import","key":"\3",'
    b'"authority":"context","standing":"current","heads":["'
    b'{"type":"record","body":{"title":"'
    b'"at":"\2","scope":"project","refs":{},"terms":{"kind":"decision","authority":"context",'
    b'"standing":"current","approval":"merge","origin":"import","key":"'
    b'{"type":"admission","body":{"salt":""},"id":"\1","v":1,"author":{"type":"agent","user":"'
    b'.com","harness":"codex","model":null,"lineage":"openai","skill":null,"session":"'
    b'","scope":"project"},"branch":"main","at":"\2","scope":"project","refs":{"target":["\3"]},'
    b'"terms":{"authority":"context","judge":"rule"},"body_hash":"'
)


def _dictionary() -> "ZstdCompressionDict":
    import zstandard

    return zstandard.ZstdCompressionDict(DICTIONARY, zstandard.DICT_TYPE_RAWCONTENT)


class Packer:
    """Use one from one thread at a time."""

    @cached_property
    def _compress(self) -> Callable[[bytes], bytes]:
        import zstandard

        return zstandard.ZstdCompressor(level=1, dict_data=_dictionary()).compress

    @cached_property
    def _decompress(self) -> Callable[[bytes], bytes]:
        import zstandard

        return zstandard.ZstdDecompressor(dict_data=_dictionary()).decompress

    def packed(self, json: bytes, row_id: str, at: str, other: str | None) -> bytes:
        """`other` is an event's target, or a record's key. JSON never holds a mark's byte."""
        json = json.replace(row_id.encode(), b"\1").replace(at.encode(), b"\2")
        if other:
            json = json.replace(other.encode(), b"\3")
        return self._compress(json).removeprefix(_MAGIC)

    def unpacked(self, data: bytes, row_id: bytes, at: bytes, other: bytes | None) -> bytes | None:
        """What `packed` was given, or None if the row is too damaged to tell."""
        try:
            json = self._decompress(_MAGIC + data)
            if other:
                json = json.replace(b"\3", other)
            return json.replace(b"\2", at).replace(b"\1", row_id)
        except Exception:  # SQLite would report any of them as a fault in the query
            return None
