import os
import subprocess
import sys

import pytest
from support import platforms
from support.places import TEAMS, empty_folder, unavailable
from support.postgres import Missing, Postgres
from support.tested_project import Project

collect_ignore = platforms.IGNORED


def pytest_collection_modifyitems(items):
    platforms.skip_what_cannot_run(items)


@pytest.fixture
def folder(tmp_path):
    """An empty folder, with a Codex agent in it."""
    return empty_folder(tmp_path)


@pytest.fixture
def repo(folder):
    """A repository on `main`, with a committed base."""
    folder.git("init")
    folder("init")
    folder.commit()
    return folder


@pytest.fixture
def teams(repo):
    """Scopes `api` and `web` below `company`, none of which asks for approval."""
    repo.write(".strata/fleet.yaml", TEAMS)
    repo.commit()
    return repo


@pytest.fixture
def project(repo):
    """`repo`, with code and tests to prove things about."""
    return Project(repo)


@pytest.fixture(scope="session")
def model_cache():
    """The Hugging Face cache, with the default model in it."""
    script = (
        "from strata.search import embedder; from strata.project.config import UserConfig;"
        "embedder.load(UserConfig().embedding_model, download=True, insist=True);"
        "from huggingface_hub import constants; print(constants.HF_HUB_CACHE)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if done.returncode:
        unavailable(f"The embedding model cannot be downloaded: {done.stderr[-300:]}")
    return os.fspath(done.stdout.strip())


@pytest.fixture
def hybrid(repo, model_cache):
    """`repo`, with the real embedding model."""
    return repo.using(STRATA_EMBEDDING_MODEL=None, HF_HUB_CACHE=model_cache)


@pytest.fixture(scope="session")
def postgres():
    try:
        started = Postgres()
    except Missing as why:
        unavailable(str(why))
    yield started
    started.close()


@pytest.fixture
def database_url(postgres):
    """A new, empty database."""
    return postgres.database()
