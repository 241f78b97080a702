"""Backlogs of Task Master, Beads and Backlog.md, each made from the same list of tasks."""

import json
import random
from dataclasses import dataclass

from tallow.backlog.files import read_backlog
from tallow.backlog.locate import find_backlog
from tallow.store.runs import Selection
from tallow.stories.selection import done_keys, foresee

TASK_MASTER, BEADS, BACKLOG_MD = (
    ".taskmaster/tasks/tasks.json",
    ".beads/issues.jsonl",
    "backlog/config.yml",
)
CONFIG = 'project_name: "Hives"\ndefault_status: "To Do"\nstatuses: ["To Do", "Doing", "Done"]\n'
PRIORITIES = ("high", "medium", "low")


@dataclass
class Task:
    number: int
    priority: int = 1
    needs: tuple = ()
    is_done: bool = False


# A run takes 3, which frees 1, and then 2.
THREE = [Task(1, 0, (3,)), Task(2, 2), Task(3, 1)]


def random_tasks(seed, count):
    chance = random.Random(seed)
    numbers = chance.sample(range(1, count + 1), count)
    tasks = [
        Task(n, chance.randrange(3), tuple(chance.sample(numbers[:i], min(i, chance.randrange(3)))))
        for i, n in enumerate(numbers)
    ]
    tasks[0].is_done = True
    return sorted(tasks, key=lambda task: task.number)


def master_task(id_, status="pending", **more):
    fields = {"id": id_, "title": f"Task {id_}", "status": status, "dependencies": []}
    return fields | {"description": "Do it.", "priority": "medium"} | more


def master_file(tasks=None, **tags):
    tags = ({"master": tasks} if tasks else {}) | tags
    return json.dumps({tag: {"tasks": each} for tag, each in tags.items()}, indent=2)


def issue(id_, *links, **more):
    """Each link is a type and the other issue's id."""
    made = "2026-01-01T00:00:00Z"
    fields = {"id": id_, "title": f"Task {id_}", "status": "open", "priority": 2}
    fields |= {"issue_type": "task", "created_at": made, "updated_at": made}
    links = [{"issue_id": id_, "depends_on_id": other, "type": kind} for kind, other in links]
    closed = {"closed_at": made} if more.get("status") == "closed" else {}
    return json.dumps(fields | more | closed | {"dependencies": links}, separators=",:") + "\n"


def task_file(id_, status="To Do", folder="tasks", **more):
    fields = "".join(f"{name}: {value}\n" for name, value in more.items())
    text = f"---\nid: {id_}\ntitle: Task {id_}\nstatus: {status}\n{fields}---\n\nDo {id_}.\n"
    return {f"backlog/{folder}/{id_.lower()} - Task.md": text}


def task_master(tasks):
    rows = [
        master_task(
            task.number,
            "done" if task.is_done else "pending",
            priority=PRIORITIES[task.priority],
            dependencies=[*task.needs],
            subtasks=[],
        )
        for task in tasks
    ]
    return {TASK_MASTER: master_file(rows)}


def beads(tasks):
    lines = (
        issue(
            f"hive-{task.number}",
            *(("blocks", f"hive-{other}") for other in task.needs),
            status="closed" if task.is_done else "open",
            priority=task.priority,
            created_at=f"2025-12-01T00:00:{task.number * 7 % 5:02}Z",
        )
        for task in tasks
    )
    return {BEADS: "".join(lines)}


def backlog_md(tasks):
    files = {BACKLOG_MD: CONFIG}
    for task in tasks:
        more = {"ordinal": 9000 - task.number} if task.number % 4 == 0 else {}
        files |= task_file(
            f"TASK-{task.number}",
            "Done" if task.is_done else "To Do",
            priority=PRIORITIES[task.priority],
            dependencies=json.dumps([f"task-{other}" for other in task.needs]),
            **more,
        )
    return files


KEY_PREFIXES = {task_master: "", beads: "hive-", backlog_md: "TASK-"}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def use_backlog(project, files):
    project.git("rm", "-q", "tasks.md")
    project.git("commit", "-qm", "Drop the checklist")
    project.commit(files, "Add the backlog")


def found_in(root):
    return read_backlog(find_backlog(root, None))


def order_in(root):
    return [story.key for story in foresee(found_in(root), Selection())[0]]


def waiting_in(root):
    return foresee(found_in(root), Selection())[1]


def done_in(root):
    return done_keys(found_in(root))
