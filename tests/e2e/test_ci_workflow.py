"""The shell steps of the documented workflow, as jobs on fresh machines that share only a cache."""

import os
import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.forge import REPOSITORY, local_forge
from tests.support.project import TALLOW, TWO_STORIES

WORKFLOW = YAML().load(Path(__file__).parents[2] / "docs/tallow-workflow.yml")
STEPS = {step["name"]: step for step in WORKFLOW["jobs"]["stories"]["steps"]}
# Each story costs $12 at the price below.
WORK = [{"report": {"id": "1", "model": "m", "usage": {"input": 12_000_000}}}]


def test_jobs_keep_their_state_obey_the_dollar_cap_and_open_the_pull_request(project, tmp_path):
    project.configure(
        stories={"branch": "tallow/{date}", "pull_request": "draft", "review": False},
        agent={"model": "m"},
        limits={"max_usd_per_day": 20, "max_tokens_per_story": 0, "max_tokens_per_session": 0},
    )
    prices = '[[prices]]\nmodel = "m"\ninput = 1\noutput = 1\n'
    project.commit({"tasks.md": TWO_STORIES, "tallow.toml": project.read("tallow.toml") + prices})
    writes = {"shell": 'touch "$TALLOW_STORY"'}
    project.script(
        {"T002:develop": [[*WORK, {"wait_for": "never"}], [writes]]}, develop=[[*WORK, writes]]
    )
    image, home, summary = tmp_path / "image", tmp_path / "home", tmp_path / "summary.md"

    with local_forge(project, image) as forge:
        environment = forge.variables | {
            "HOME": str(home),
            "PATH": f"{forge.folder}:{Path(TALLOW).parent}:{os.environ['PATH']}",
            "GH_REPO": REPOSITORY,
            "GITHUB_SERVER_URL": f"file://{forge.remote.parent}",
            "GITHUB_REPOSITORY": forge.remote.name,
            "GITHUB_STEP_SUMMARY": str(summary),
        }

        def job(arguments=""):
            """Returns whether each step passed."""
            cache = shutil.move(home, tmp_path / "cache") if home.exists() else tmp_path / "cache"
            shutil.copytree(image, home)
            for path in STEPS["Restore the state"]["with"]["path"].split():
                if (kept := Path(cache, path.removeprefix("~/"))).exists():
                    shutil.copytree(kept, home / path.removeprefix("~/"), symlinks=True)
            shutil.rmtree(cache, ignore_errors=True)
            variables = environment | {"ARGUMENTS": arguments}
            scripts = [STEPS[name]["run"] for name in ("Update the clone", "Work", "Report")]
            ran = [subprocess.run(["bash", "-ec", each], env=variables) for each in scripts]
            return [each.returncode == 0 for each in ran]

        assert job() == [True, False, True]
        [pull] = forge.pulls
        assert "max_usd_per_day" in summary.read_text()
        assert (
            forge.git("log", "--format=%s", f"main..{pull['head']}") == "T001: Add the first thing"
        )

        assert job() == [True, False, True]
        assert project.stages() == ["T001:develop", "T002:develop"]

        assert job("resume --budget '$50'") == [True, True, True]
        assert forge.pulls == [pull]
        assert forge.git("rev-list", "--count", f"main..{pull['head']}") == "2"

        forge.git("branch", "-D", pull["head"])
        assert job("run --dry-run") == [True, True, True]
        assert pull["head"] not in project.git("-C", str(home / "project"), "branch")
