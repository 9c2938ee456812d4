"""An operator's undo puts a record back as it last stood."""


def test_a_settled_requirement_comes_back_settled(repo):
    key = repo.note("Exports are CSV", kind="requirement")
    repo("status", key, "current")
    repo("retire", key)
    assert repo.operator("retire", key, "--undo")["standing"] == "current"


def test_a_record_comes_back_as_it_was_filed(repo):
    key = repo.note("Perhaps cache it", "--standing", "unsettled")
    repo("retract", key, "No")
    assert repo.operator("retract", key, "Too hasty", "--undo")["standing"] == "unsettled"


def test_an_answered_question_comes_back_with_its_answer(repo):
    key = repo.note("How many tries?", kind="open-question")
    repo("answer", key, "Five")
    repo.operator("retract", key, "Misread")
    back = repo.operator("retract", key, "It was right", "--undo")
    assert (back["standing"], back["answer"], back["flags"]) == ("current", "Five", [])
