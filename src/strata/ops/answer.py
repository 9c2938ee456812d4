"""`strata answer`: answer an open question."""

from typing import Annotated

from strata.core.batch import require_live, writing
from strata.core.changes import Acted, after_act
from strata.core.context import Context
from strata.core.registry import Request, Topic, operation
from strata.model import rights
from strata.model.errors import StrataError
from strata.model.input import Id, about
from strata.model.values import Standing


class Answer(Request, kw_only=True):
    id: Id
    text: Annotated[str, about("The answer", positional=True)]


@operation(
    topic=Topic.WRITE,
    order=80,
    mcp=True,
    http=True,
    is_act=True,
    example='answer open-question.retry-cap "Five tries"',
)
def answer(context: Context, request: Answer) -> Acted:
    """Answer an open question, which settles it."""
    if not request.text.strip():
        raise StrataError("bad_input", "The answer is empty. Give it as the last argument.")
    with writing(context) as batch:
        record = context.reading().find(request.id)
        if refusal := rights.to_answer(context.author, context.checkout.branch, record):
            code = "not_permitted" if record.kind == "open-question" else "not_a_question"
            raise StrataError(code, refusal)
        require_live(record)
        if (
            record.standing not in (Standing.OPEN, Standing.UNSETTLED)
            and "disputed" not in record.flags
        ):
            raise StrataError(
                "not_open", f"{record.name} is settled. Reopen it first with `status ID open`."
            )
        batch.change(record, "answer", request.text)
    return after_act(context, record, Acted)
