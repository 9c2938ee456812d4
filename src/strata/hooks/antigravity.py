"""Antigravity's hooks, which have names of their own and speak only just before a model call.

It has no event for a prompt, and never says that a stop hook has kept a turn going. So `prompt`
is wired to every model call, and the turn's state is kept here between hooks.
"""

import json

from strata.harnesses.hook_protocol import Json
from strata.hooks.call import Call, as_object, first_text
from strata.local import activity
from strata.project.checkout import Checkout

_ARGUMENTS = {
    "CommandLine": "command",
    "Cwd": "workdir",
    "AbsolutePath": "file_path",
    "TargetFile": "file_path",
    "Path": "file_path",
    "StartLine": "start_line",
    "EndLine": "end_line",
    "CodeContent": "content",
    "TargetContent": "old_string",
    "ReplacementContent": "new_string",
    "AllowMultiple": "replace_all",
}


def plain_payload(given: Json) -> Json:
    """Its payload in the plain dialect."""
    tool_call = as_object(given.get("toolCall"))
    arguments = as_object(tool_call.get("args"))
    tool_input = _renamed(arguments)
    if isinstance(chunks := arguments.get("ReplacementChunks"), list):
        tool_input["edits"] = [_renamed(as_object(chunk)) for chunk in chunks]
    conversation = first_text(given, "conversationId")
    parent = first_text(given, "parentConversationId")
    return {
        "session_id": parent or conversation,
        "agent_id": conversation if parent else None,
        "workspace_roots": given.get("workspacePaths"),
        "transcript_path": given.get("transcriptPath"),
        "model": given.get("modelName"),
        "prompt": given.get("lastUserInput"),
        "tool_name": tool_call.get("name"),
        "tool_input": tool_input,
        # A turn that was cancelled, or ran into an error or a limit, must not be kept going.
        "stop_hook_active": given.get("terminationReason") not in (None, "", "NO_TOOL_CALL"),
    }


def _renamed(arguments: Json) -> Json:
    return {ours: arguments[name] for name, ours in _ARGUMENTS.items() if name in arguments}


class TurnState:
    """What one conversation's hooks leave for the next. Antigravity runs them one at a time."""

    def __init__(self, checkout: Checkout, call: Call) -> None:
        self._checkout = checkout
        self._call = call
        self._name = f"{activity.key(call.session)}.{activity.key(call.reader)}.steps"
        kept = as_object(activity.kept(checkout, self._name))
        self._prompt = kept.get("prompt")  # the key of the one being worked on
        self.is_held = bool(kept.get("held"))  # whether a stop hook has kept the turn going
        waiting = kept.get("waiting")
        self._waiting = waiting if isinstance(waiting, list) else []

    @property
    def is_mid_turn(self) -> bool:
        """Whether this is a model call that follows no new prompt."""
        return self._call.event == "prompt" and self._prompt == activity.key(self._call.prompt)

    def relay(self, answer: Json | None) -> Json | None:
        """What to print now. Steps that follow a tool are kept for the next model call."""
        event = self._call.event
        steps = (answer or {}).get("injectSteps")
        steps = steps if isinstance(steps, list) else []
        if event in ("read", "post-edit"):
            self._waiting += steps
            answer = {}
        elif event == "prompt":
            steps = self._waiting + steps
            answer = {"injectSteps": steps} if steps else {}
            self._waiting = []
            self.is_held = self.is_held and self.is_mid_turn
            self._prompt = activity.key(self._call.prompt)
        elif event == "stop":
            self.is_held = bool(answer and answer.get("decision"))
            if not self.is_held:
                self._prompt = None
        else:
            return answer
        state = {"prompt": self._prompt, "held": self.is_held, "waiting": self._waiting}
        activity.keep(self._checkout, self._name, json.dumps(state).encode())
        return answer
