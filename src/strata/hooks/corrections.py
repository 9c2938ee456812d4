"""When a prompt corrects the agent or states a rule, the agent is asked to file it."""

from strata.hooks.conversation import Conversation
from strata.hooks.watchlist import AlreadyTold
from strata.model.values import Role

# It quotes nothing, since what a hook says is logged, and the user's words need their consent.
REQUEST = (
    "The user may have just corrected you or stated a rule. If it should outlast this task, "
    "`claim` it now: a `constraint` with their own words as the title, `user_said` and "
    "`directive`, and `forbid_command` if it bans a shell command. If not, file nothing."
)
_NOTICED = "rule-noticed"
_ASKED = "rule-asked"


def notice(conversation: Conversation, said: str) -> None:
    """Note that a prompt states a rule which memory lacks."""
    from strata.sources.sessions.lasting_rules import stated_in

    context = conversation.context
    began = conversation.last("began")
    # A subagent's prompt is its parent's words.
    if conversation.request.subagent or (began and began.text == "subagent"):
        return
    if not (rules := stated_in(said)):
        return
    from strata.search.filed_rules import is_filed

    reading = context.reading()
    if reading.reader.role == Role.VERIFIER:
        return
    if not all(is_filed(reading, rule, reading.live_and_available) for rule in rules):
        conversation.note(_NOTICED)
        # Where the model hears nothing at a prompt, the next tool's hook must not stay quiet.
        AlreadyTold(context.checkout, conversation.session.id, conversation.request.reader).clear()


def is_due(conversation: Conversation) -> bool:
    last = conversation.last(_NOTICED, _ASKED)
    return last is not None and last.kind == _NOTICED


def ask_if_due(conversation: Conversation) -> None:
    if is_due(conversation):
        conversation.note(_ASKED)
        conversation.asides.append(REQUEST)


def were_noticed(conversation: Conversation) -> bool:
    return conversation.session.has(_NOTICED)
