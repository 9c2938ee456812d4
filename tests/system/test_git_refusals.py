"""When git will not answer, each command says so in git's own words."""

import shlex
import shutil

import pytest
from support.pull_requests import rule


def owned_by_another(repo):
    return repo.using(GIT_TEST_ASSUME_DIFFERENT_OWNER="1"), "safe.directory"


def with_bad_config(repo):
    repo.write(".git/config", "[core")
    return repo, "bad config line"


def without_head(repo):
    (repo.path / ".git/HEAD").unlink()
    return repo, "not a git repository"


def without_git(repo):
    return repo.using(PATH=str(repo.path / "nowhere")), "git is not on PATH"


@pytest.mark.parametrize("spoil", [owned_by_another, with_bad_config, without_head, without_git])
def test_a_refusal_is_passed_on(repo, spoil):
    rule(repo, "No print", "--forbid", r"print\(")
    repo.commit()
    place, words = spoil(repo)
    for command in (["check"], ["doctor"], ["validate"], ["run", "--", shutil.which("true")]):
        done = place.run(*command)
        assert done.returncode == 1 and words in done.stdout + done.stderr, command
    filed = place.run("claim", "note", "Still filed")
    assert filed.returncode == 0 and filed.stderr.count(words) == 1
    assert place.titles() == ["No print", "Still filed"]
    assert "No print" in place.run("brief").stdout


def test_a_refusal_is_not_taken_for_history_that_is_still_being_read(folder):
    folder.git("init")
    folder.write("a.py", "x = 1\n")
    folder.commit()
    done = owned_by_another(folder)[0].run("why", "a.py")
    assert "safe.directory" in done.stderr and "still being read" not in done.stderr


def test_a_corrupt_index_is_not_taken_for_a_clean_tree(repo):
    repo.write(".git/index", "x" * 100)
    for command in ("check", "doctor"):
        done = repo.run(command)
        assert done.returncode == 1 and "index file corrupt" in done.stdout + done.stderr


def test_a_corrupt_commit_is_not_taken_for_a_missing_branch(repo):
    commit = repo.git("rev-parse", "HEAD")
    path = repo.path / ".git/objects" / commit[:2] / commit[2:]
    path.unlink()
    path.write_text("rot")
    for command in ("check", "doctor", "catalog"):
        done = repo.run(command)
        assert "git says" in done.stdout + done.stderr, command


def test_a_git_that_lacks_an_option_is_called_too_old(repo, tmp_path):
    script = f'#!/bin/sh\nexec {shlex.quote(shutil.which("git"))} "$1" --too-new\n'
    repo.write(tmp_path / "bin/git", script).chmod(0o755)
    message = repo.using(PATH=str(tmp_path / "bin")).refused("check")["message"]
    assert "too-new" in message and "or later" in message
