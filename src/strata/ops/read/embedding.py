"""The embedding model that the user has set: one on this machine, or one behind an endpoint."""

from typing import TYPE_CHECKING

from strata.model.errors import StrataError
from strata.store import attempts
from strata.store.config import UserConfig, load_user_config

if TYPE_CHECKING:
    from strata.ops.context import Context
    from strata.search.remote import Remote
    from strata.search.vectors import Vectors

_PREFIX = "openai:"


def vectors(context: "Context", *, download: bool, insist: bool = False) -> "Vectors | str":
    """The vector search, or why there is none. Only with `download` does this use the network.

    `insist` is for `index`, which waits as long as it takes and tries what failed lately.
    """
    from strata.search import embedder
    from strata.search.vectors import Vectors

    store, caller, config = context.store, context.caller, load_user_config(context.notices)
    name = caller.environment.get("STRATA_EMBEDDING_MODEL", "").strip()
    name = (str(caller.cwd / name) if name.startswith(".") else name) or config.embedding_model
    try:
        if name.lower().startswith(_PREFIX):
            return Vectors(store, _remote(context, name, config, download, insist))
        return Vectors(store, embedder.load(name, download=download, insist=insist))
    except embedder.Unavailable as why:
        return str(why)


def _remote(context: "Context", name: str, config: UserConfig, ask: bool, insist: bool) -> "Remote":
    from strata.judge.endpoints import embedding_endpoint
    from strata.judge.models import Client, ModelFailure
    from strata.search.embedder import Unavailable
    from strata.search.remote import Remote

    try:
        endpoint = embedding_endpoint(name, config, context.caller.environment)
    except StrataError as error:
        raise Unavailable(error.message.rstrip(".")) from None
    client = Client(endpoint, context.checkout, context.today)
    if not insist:
        client = client.within(config.embedding_timeout, "embedding_timeout")

    def request(texts: list[str]) -> list[list[float]]:
        cause, sheet = None, (context.checkout, "embedding", repr(endpoint))
        with attempts.changing(*sheet) as past:
            if past.paused and not insist:
                raise Unavailable(f"{endpoint!r} keeps timing out; `strata index` tries it again")
        try:
            return client.embed(texts)
        except ModelFailure as failure:
            cause = failure.cause
            raise Unavailable(failure.message.rstrip(".")) from None
        finally:
            with attempts.changing(*sheet) as past:
                past.ended(cause)

    return Remote(context.checkout, f"{endpoint.url} {endpoint.model}", request, ask=ask)
