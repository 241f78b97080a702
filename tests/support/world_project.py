"""Point a SampleProject's nights at a NightWorld, and read that world's bill."""

from tests.support.night_world import RULES, write_project

SKILL = ".claude/skills/tallow-learned/SKILL.md"
NIGHT = ("night", "--tasks", "tasks.json")


def use_world(project, world, *, train=24, val=16, test=0, **night):
    write_project(project.root, train=train, val=val, test=test)
    model = {"backend": "openai", "name": "target", "base_url": world.url}
    models = {"model": model, "optimizer": {"name": "optimizer"}}
    project.configure(night={"target_skill_path": SKILL, **models, **night})


def billed_usage(bill):
    prompt, output, cached = (
        sum(row[name] for row in bill) for name in ("prompt", "completion", "cached")
    )
    fresh = prompt - cached
    return {
        "input": fresh,
        "output": output,
        "cache_read": cached,
        "cache_write": 0,
        "raw": prompt + output,
        "weighted": fresh + output + round(cached * 0.1),
    }


def learned_both(report):
    return [edit["content"] for edit in report["edits"]] == [RULES["a"], RULES["b"]]
