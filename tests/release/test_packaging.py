"""The project itself: its generated page, its README and the ways to install it."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from strata.cli import generate

ROOT = Path(__file__).resolve().parents[2]


def test_the_generated_files_are_up_to_date():
    for path, text in generate.files().items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, f"{path}: run `make docs`."


def fragments(page):
    """Its headings, as GitHub names them in a link."""
    text = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            name, _, fragment = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (fragment and fragment not in fragments(target)):
                broken.append(f"{page.name} links to {link}")
    assert broken == []


@pytest.mark.parametrize("route", ["folder", "wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(folder, tmp_path, route):
    source = folder.at("../source")
    shutil.copytree(ROOT / "src", source.path / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source.path)
    wanted = source.path
    if route == "wheel":
        build = [sys.executable, "-m", "build", "--no-isolation", source.path]
        subprocess.run(build, check=True, capture_output=True)
        wanted = next((source.path / "dist").glob("*.whl"))
    elif route == "git":
        source.git("init")
        source.commit()
        wanted = f"git+{source.path.as_uri()}"
    # The dependencies are borrowed from this environment, so the test needs no network.
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.rglob("site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [venv / "bin" / "python", "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--ignore-installed", wanted], check=True, capture_output=True)
    shutil.rmtree(source.path)

    def run(program, *arguments):
        command = [venv / "bin" / program, *arguments]
        return subprocess.check_output(command, cwd=folder.path, env=folder.env, text=True)

    assert str(site) in run("python", "-c", "import strata; print(strata.__file__)")
    # The build hook supplies these, and `build` makes its wheel from the sdist.
    (metadata,) = site.glob("strata_ledger-*.dist-info/METADATA")
    assert {"msgspec", "tree-sitter"} <= set(
        re.findall(r"Requires-Dist: ([\w-]+)", metadata.read_text("utf-8"))
    )
    assert "backend" in run("strata", "init", "--template", "dev-team")
    folder.write("a.py", "def f():\n    pass\n")
    assert "a.py:1-2" in run("strata", "claim", "note", "It installs", "--anchor", "a.py#f")
    assert "--tools" in run("strata-mcp", "--help")
