"""The product as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from audit import load_run

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the working tree's files, so that a build leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("repository")
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", *ignored), dirs_exist_ok=True)
    call("git", "init", "-q", copy)
    call("git", "add", ".", cwd=copy)
    call("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "All", cwd=copy)
    return copy


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_completes_an_audit(repository, tmp_path, source):
    pip, site, project = (sys.executable, "-m", "pip"), tmp_path / "site", tmp_path / "project"
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    call(*pip, "install", "--no-deps", "--target", site, requirement)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"audit", "bin"}

    project.mkdir()
    shutil.copy(ROOT / "tests/planted.py", project)
    there = {"cwd": project, "env": os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(project)])}}
    assert call(sys.executable, "-c", "import audit.app; print(audit.app.__file__)", **there).startswith(str(site))
    call(site / "bin/vlm-audit", "run", "--model=python:planted:fair", "--report-only", "--audit-dir=run", **there)
    assert load_run(project / "run").report.complete
    assert (project / "run/report.html").stat().st_size > 10_000

    shipped = {path.relative_to(site / "audit") for path in (site / "audit").rglob("*") if path.is_file()}
    for folder, prefix in (
        ("audit", ""),
        ("app", "app"),
        ("fixtures", "fixtures"),
        ("fairness_tests", "fairness_tests"),
    ):
        tracked = call("git", "ls-files", cwd=repository / folder).splitlines()
        assert {Path(prefix, name) for name in tracked} <= shipped
