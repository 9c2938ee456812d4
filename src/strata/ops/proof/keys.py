"""Making a key, signing what was filed earlier, and saying who signed."""

from collections import defaultdict
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from strata.briefs import lines
from strata.evidence import signing
from strata.harnesses.identity import identify
from strata.model.errors import StrataError, UsageError, plural
from strata.model.events import Author, Event, short
from strata.model.input import about
from strata.model.records import Held
from strata.ops import signer
from strata.ops.batch import writing
from strata.ops.context import Context
from strata.ops.detail import Entry
from strata.ops.registry import Request, operation
from strata.store import families, keys, secrets
from strata.store.keys import Owner, PublicKey


def _named(owner: Owner) -> str:
    whose = f" of {lines.word(owner.user)}" if owner.type == "agent" and owner.user else ""
    return lines.who(owner.author) + whose


class Keygen(Request, kw_only=True):
    agent: Annotated[
        str | None, about("For your agents in this harness instead", metavar="HARNESS")
    ] = None
    rotate: Annotated[bool, about("Make a new key, and set the old one aside")] = False


class Keyed(Struct):
    id: str
    owner: Owner
    public: str
    public_file: str
    private_file: str
    created: bool
    added: bool

    def render(self) -> str:
        verb = "Made" if self.created else "Kept"
        listed = "Commit" if self.added else "The base lists it in"
        return (
            f"{verb} the key {short(self.id)} for {_named(self.owner)}, in {self.private_file}.\n"
            f"{listed} {self.public_file}."
        )


@operation(mcp=False, example="keygen --agent codex")
def keygen(context: Context, request: Keygen) -> Keyed:
    """Make your Ed25519 key, and list its public half in the base.

    If you have a key already, it is kept, and added to this base.
    """
    checkout, owner = context.store.checkout, _owner(context, request.agent)
    if not owner.user:
        raise StrataError(
            "bad_identity", "A key needs a user's name. Set git's user.email, or STRATA_USER."
        )
    secrets.refuse({"user": owner.user, "agent": owner.harness})
    path = keys.private_path(owner)
    if request.rotate and path.exists():
        old = path.rename(path.with_suffix(f".{context.time().replace(':', '')}.old"))
        context.notices.append(
            f"The old key is now {old}. What it signed holds while {keys.SIGNERS} lists it."
        )
    if created := not path.exists():
        keys.keep_private(checkout, path, signing.new_private_key())
    public = signing.Signer(path).public.hex()
    key = PublicKey(
        type=owner.type, user=owner.user, harness=owner.harness, algorithm="ed25519", public=public
    )
    ring = keys.on_disk(checkout.root)
    if added := key.id not in ring.keys:
        file = keys.publish(checkout, key)
    else:
        file = ring.files[signer.own(context).id if owner == Owner.of(context.author) else key.id]
    git = checkout.repository
    if git and git.text("check-ignore", "-q", file) is not None:
        context.notices.append(f"git ignores it. Run `git add --force {file}`.")
    return Keyed(key.id, owner, public, file, str(path), created, added)


def _owner(context: Context, harness: str | None) -> Owner:
    own = Owner.of(context.author)
    if harness is None:
        return own
    agent = identify({"STRATA_HARNESS": harness}, terminal=False, client=None)
    if agent.is_operator or not agent.harness:
        raise UsageError("--agent takes a harness's name, such as codex or claude-code.")
    if (owner := Owner.of(replace(agent, user=own.user))) != own:
        context.require_operator("make another's key")
    return owner


class Sign(Request, kw_only=True):
    ids: Annotated[list[str], about("Records or receipts", positional=True, metavar="ID")] = []
    all: Annotated[bool, about("Everything of yours in this checkout's ledger")] = False
    dry_run: Annotated[bool, about("List what would be signed")] = False


class SignedNow(Struct):
    key: str
    events: list[Entry]
    dry_run: bool

    def render(self) -> str:
        if not self.events:
            return "Nothing of yours there is unsigned."
        verb = "Would sign" if self.dry_run else "Signed"
        head = f"{verb} {plural(len(self.events), 'event')} with the key {short(self.key)}:"
        return "\n".join((head, *(entry.render() for entry in self.events)))


@operation(example="sign decision.cas-not-lock")
def sign(context: Context, request: Sign) -> SignedNow:
    """Sign your own earlier acts on these records or receipts.

    Anyone can put your name on an event, so read what `dry_run` lists first.
    """
    if bool(request.ids) == request.all:
        raise UsageError("Name the records or receipts, or give --all.")
    key, index = signer.own(context), context.store.index
    with writing(context) as batch:
        if request.all:
            found = [held for held in families.everything(index) if held.base == "project"]
        else:
            targets = dict.fromkeys(_target(context, name) for name in request.ids)
            found = [held for target in targets for held in _signable(context, target)]
        here = {held.event.id: held.event for held in found if held.here}
        done = signing.vouched(signing.check_all(here, keys.on_disk(context.checkout.root).keys))
        unsigned = [held for held in found if _is_own(context, held) and held.event.id not in done]
        by_base: dict[str, list[Event]] = defaultdict(list)
        for held in unsigned:
            by_base[held.base].append(held.event)
        for base, events in () if request.dry_run else by_base.items():
            batch.sign(key, base, events)
    entries = [Entry.of(held.event) for held in unsigned]
    if request.all:  # an agent may have written under another scope or role than today's
        readable = {row[0] for row in context.reading().values("id")}
        entries = [e if e.record in readable else replace(e, text=None) for e in entries]
    return SignedNow(key.id, entries, request.dry_run)


def _is_own(context: Context, held: Held) -> bool:
    own = Owner.of(held.event.author) == Owner.of(context.author)
    return own and held.here and held.base != "pinned" and not signing.is_signature(held.event)


def _target(context: Context, name: str) -> str:
    reading = context.reading()
    if len(receipts := reading.receipts(name)) == 1:
        return receipts[0][1].event.id
    return reading.find(name).id


def _signable(context: Context, target: str) -> list[Held]:
    found = [held for _, held in families.of(context.store.index, target)]
    if not any(_is_own(context, held) for held in found):
        raise StrataError(
            "not_permitted",
            f"This checkout holds no act of yours on {short(target)}, and you sign only your "
            "own. Ask its author, or run it on the branch that holds yours.",
        )
    return found


class Signed(Struct, frozen=True):
    """One signature on a record or a receipt, as checked against the base's keys."""

    id: str
    key: str | None
    owner: Owner | None
    status: str  # good, unknown-key, wrong-key or bad
    events: list[str]
    types: list[str]
    author: Author  # who says that they signed

    def render(self) -> str:
        acts = ", ".join(map(lines.word, self.types)) or "events that are not here"
        if self.status == signing.GOOD and self.owner:
            return f"{acts} by {_named(self.owner)}, key {short(self.key or '')}"
        return f"no: the signature on {acts} {signing.FAULTS[self.status]}"


def signed_by(context: Context, target: str) -> list[Signed]:
    """The signatures on a record or a receipt, given its full id, and on the changes to it."""
    index = context.store.index
    family = [held for _, held in families.of(index, target)]
    events = {held.event.id: held.event for held in family}
    if not any(map(signing.is_signature, events.values())):
        return []
    pinned = index.pinned_root(target) if any(h.base == "pinned" for h in family) else None
    own = context.checkout.folder.parent  # a database's signers are a copy, outside any checkout
    checks = signing.check_all(events, keys.on_disk(pinned or own).keys)
    return [
        Signed(
            *(c.signature.id, c.signature.terms.key, c.key.owner if c.key else None),
            *(c.status, c.signs),
            list(dict.fromkeys(event.type for event in events.values() if event.id in c.signs)),
            c.signature.author,
        )
        for c in checks
    ]
