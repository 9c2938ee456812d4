"""`strata keygen`: make a signing key."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from strata.core import signer, signing
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.evidence.signatures import named
from strata.harnesses.identity import identify
from strata.model.errors import StrataError, UsageError
from strata.model.events import short
from strata.model.input import about
from strata.project import keys
from strata.project.keys import Owner, PublicKey
from strata.system import secrets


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
            f"{verb} the key {short(self.id)} for {named(self.owner)}, in {self.private_file}.\n"
            f"{listed} {self.public_file}."
        )


@operation(topic=Topic.PROOF, order=150, needs_code=True, example="keygen --agent codex")
def keygen(context: Context, request: Keygen) -> Keyed:
    """Make your Ed25519 key, and list its public half in the base.

    If you have a key already, it is kept, and added to this base.
    """
    checkout = context.store.checkout
    owner = _owner(context, request.agent)
    if not owner.user:
        raise StrataError(
            "bad_identity", "A key needs a user's name. Set git's user.email, or STRATA_USER."
        )
    secrets.refuse({"user": owner.user, "agent": owner.harness})
    path = keys.private_path(owner)
    if request.rotate or not path.exists():
        checkout.require_no_trial()  # before there is a key that the base cannot list
    if request.rotate and path.exists():
        old = path.rename(path.with_suffix(f".{context.time().replace(':', '')}.old"))
        context.notices.append(
            f"The old key is now {old}. What it signed holds while {keys.SIGNERS} lists it."
        )
    created = not path.exists()
    if created:
        keys.keep_private(checkout, path, signing.new_private_key())
    public = signing.Signer(path).public.hex()
    key = PublicKey(
        type=owner.type, user=owner.user, harness=owner.harness, algorithm="ed25519", public=public
    )
    ring = keys.on_disk(checkout.root)
    added = key.id not in ring.keys
    if added:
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
    owner = Owner.of(replace(agent, user=own.user))
    if owner != own:
        context.require_operator("make another's key")
    return owner
