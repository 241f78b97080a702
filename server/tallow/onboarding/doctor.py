"""Check everything a run needs, without starting one or spending a token."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from tallow.agents import NAMES, profile
from tallow.agents.adapter import adapter_class
from tallow.agents.versions import installed_version
from tallow.backlog.choice import explain_choice
from tallow.backlog.locate import find_backlog
from tallow.backlog.model import Status
from tallow.backlog.trackers import refresh
from tallow.config.agents import Agent, Stage
from tallow.config.load import SETTINGS_FILE, load_settings
from tallow.config.models import Settings
from tallow.config.templates import read_templates
from tallow.meter.caps import DOLLAR_CAPS
from tallow.models.choose import model_settings, why_unusable
from tallow.models.contract import Role
from tallow.night.edits.documents import memory_document, unread_rules
from tallow.onboarding.agent_hook_checks import agent_hook_checks
from tallow.onboarding.check import Check
from tallow.onboarding.choices import as_toml
from tallow.onboarding.delivery_checks import delivery_checks
from tallow.onboarding.export_checks import export_checks
from tallow.onboarding.hook_checks import skipped_hooks
from tallow.onboarding.issue_checks import issues_check
from tallow.onboarding.night_trial_checks import night_trial_checks
from tallow.onboarding.notify_checks import notify_checks
from tallow.onboarding.protections import PROTECTIONS, WORKTREES, is_set
from tallow.onboarding.rehearsal import rehearse
from tallow.onboarding.schedule_checks import scheduled_jobs
from tallow.onboarding.toolchains import likely_setup_commands, likely_verify_commands
from tallow.onboarding.window_checks import window_checks
from tallow.runs.launch import refuse_a_new_run_at_a_cap
from tallow.runs.project import find_project
from tallow.sessions.run import why_unavailable
from tallow.store.database import Store
from tallow.store.runs import RunKind
from tallow.stories.branch.reading import reader_for
from tallow.stories.plan import refuse_a_mistaken_seed
from tallow.stories.workspace import Workspace
from tallow.system.errors import RefusedError, TallowError
from tallow.system.git import Git, GitError
from tallow.system.text import listing

_MOST_PROBLEMS_SHOWN = 5
_NIGHT_CHECKS: dict[Role, str] = {"target": "night model", "optimizer": "night optimizer"}


def examine(cwd: Path, *, try_commands: bool = True, send_a_test: bool = False) -> list[Check]:
    """Return what was found. A check that depends on a failed one is left out."""
    root, checks = _repository(cwd)
    data_directory = _data_directory()
    try:
        settings = load_settings(root)
    except TallowError as error:
        return [*checks, Check("settings", "error", str(error)), data_directory]
    has_commit = any(check.name == "first commit" and check.level == "ok" for check in checks)
    try_commands = try_commands and has_commit and data_directory.level == "ok"
    backlog = (issues_check if settings.stories.github_label else _backlog)(root, settings)
    checks += [_settings(root), backlog, *_commands(root, settings, try_commands)]
    if has_commit:
        checks += [*skipped_hooks(root), *_work_tree(root, settings)]
    checks += [*_agents(root, settings), *_night_models(root, settings), *_memory(root, settings)]
    checks += [*_templates(root, settings), *notify_checks(root, send_a_test=send_a_test)]
    if data_directory.level == "ok":
        checks += export_checks(settings.export)
        checks += [*_hard_caps(settings), *window_checks(settings)]
        checks += agent_hook_checks(root)
    if has_commit and data_directory.level == "ok":
        checks += delivery_checks(root, settings, try_commands)
        checks += night_trial_checks(root, settings)
        checks += scheduled_jobs(root, settings, try_them=try_commands)
    return [*checks, *_protections(root, settings), data_directory]


def _repository(cwd: Path) -> tuple[Path, list[Check]]:
    if not shutil.which("git"):
        return cwd, [Check("git", "error", "git was not found. Install it, or add it to PATH.")]
    checks = []
    try:
        checks.append(Check("git", "ok", Git(cwd).run("--version")))
        root = Path(Git(cwd).run("rev-parse", "--show-toplevel"))
    except GitError as error:
        advice = f"Run Tallow inside a git repository, or make one with `git init`. ({error})"
        return cwd, [*checks, Check("repository", "error", advice)]
    git = Git(root)
    return root, [*checks, Check("repository", "ok", str(root)), _commit(git), _identity(git)]


def _commit(git: Git) -> Check:
    if git.has_commit():
        return Check("first commit", "ok", f"HEAD is {git.head()[:8]}")
    advice = 'There is none yet. Make one: git add . && git commit -m "Start"'
    return Check("first commit", "error", advice)


def _identity(git: Git) -> Check:
    if git.has_identity():
        return Check("identity", "ok", git.run("var", "GIT_AUTHOR_IDENT").rsplit(" ", 2)[0])
    advice = (
        'git does not know who commits. Run: git config user.name "Your Name" && '
        "git config user.email you@example.com"
    )
    return Check("identity", "error", advice)


def _settings(root: Path) -> Check:
    if (root / SETTINGS_FILE).exists():
        return Check("settings", "ok", SETTINGS_FILE)
    return Check("settings", "ok", f"No {SETTINGS_FILE}; `tallow init` writes one.")


def _backlog(root: Path, settings: Settings) -> Check:
    try:
        refresh(find_backlog(root, settings.stories.backlog))
        read = reader_for(root, find_project(root).id, settings)
        choice = explain_choice(root, settings.stories.backlog, read)
        backlog = read(root / choice.chosen.name)
    except TallowError as error:
        return Check("backlog", "error", str(error))
    to_do = sum(story.startable and story.status is Status.TODO for story in backlog.stories)
    lines = [f"{backlog.path.relative_to(root)}: {to_do:,} of {len(backlog.stories):,} to do"]
    held = [f"{story.key} is held. {story.held}" for story in backlog.stories if story.held]
    lines += held[:_MOST_PROBLEMS_SHOWN]
    lines += map(str, backlog.problems[:_MOST_PROBLEMS_SHOWN])
    if len(backlog.problems) > _MOST_PROBLEMS_SHOWN:
        lines.append(f"`tallow backlog` lists all {len(backlog.problems):,} problems.")
    if not backlog.stories:
        return Check("backlog", "error", "\n".join(lines))
    if not to_do:
        lines.append("Add a story to give Tallow something to start.")
    others = [str(choice)] if choice.others else []
    return Check("backlog", "warning" if len(lines) > 1 else "ok", "\n".join(lines + others))


def _templates(root: Path, settings: Settings) -> Iterator[Check]:
    try:
        if stages := [*read_templates(root, settings.prompts)]:
            yield Check("templates", "ok", listing(stages))
    except TallowError as error:
        yield Check("templates", "error", str(error))


def _commands(root: Path, settings: Settings, try_commands: bool) -> Iterator[Check]:
    stories = settings.stories
    if not stories.verify:
        yield _no_verify(root)
    if not try_commands:
        if stories.verify:
            yield Check("verify", "ok", f"{'; '.join(stories.verify)} (not run)")
        return
    try:
        backlog = find_backlog(root, stories.backlog)
    except TallowError:
        backlog = None
    try:
        if stories.isolation == "worktree":
            refuse_a_mistaken_seed(Workspace(root, ""), settings)
    except TallowError as error:
        yield Check("set-up", "error", str(error))
    else:
        yield from rehearse(root, stories, backlog)


def _no_verify(root: Path) -> Check:
    example = ", ".join(f'"{command}"' for command in likely_verify_commands(root) or ["make test"])
    advice = (
        "With no verify commands, stories are committed untested. "
        f"Set them under [stories] in {SETTINGS_FILE}, such as verify = [{example}]"
    )
    return Check("verify", "warning", advice)


def _work_tree(root: Path, settings: Settings) -> Iterator[Check]:
    try:
        backlog = find_backlog(root, settings.stories.backlog)
    except TallowError:
        return
    try:
        workspace = Workspace(root, backlog.relative_to(root).as_posix())
        changed = workspace.uncommitted_work()
        control_files = [name for name in workspace.git.uncommitted_paths() if name not in changed]
    except TallowError as error:
        yield Check("work tree", "warning", str(error))
        return
    stand_ins = [path for name in NAMES for path in adapter_class(name).leftovers(root)]
    leftovers = [name for name in changed if root / name in stand_ins]
    own = [name for name in changed if root / name not in stand_ins]
    if leftovers:
        advice = (
            f"An agent's sandbox put these empty files here: {listing(leftovers)}. They are not "
            "your work. If no session is running, it was killed, and you can delete them."
        )
        yield Check("leftovers", "warning", advice)
    if control_files and not own:
        detail = f"Not committed: {listing(control_files)}. A run can start all the same."
        yield Check("work tree", "ok", detail)
    elif not own:
        yield Check("work tree", "ok", "You have no uncommitted changes.")
    elif settings.stories.isolation == "worktree":
        yield Check("work tree", "ok", f"Stories will not see your changes to {listing(own)}.")
    else:
        advice = (
            f"A new run needs these committed or stashed: {listing(own)}. "
            'Or set isolation = "worktree" under [stories].'
        )
        yield Check("work tree", "warning", advice)


def _agents(root: Path, settings: Settings) -> Iterator[Check]:
    developer = settings.agent_for("develop")
    yield from _agent(root, developer, "", "[agent]")
    stages: list[Stage] = (
        ["repair", "review", "triage"] if settings.stories.review else ["repair", "triage"]
    )
    others: dict[str, Agent | None] = {stage: settings.agent_for(stage) for stage in stages}
    for role, agent in (others | {"fallback": settings.agent.for_fallback()}).items():
        if agent and agent != developer:
            yield from _agent(root, agent, f"{role} ", f"[agent.{role}]")


def _agent(root: Path, agent: Agent, role: str, table: str) -> Iterator[Check]:
    if cause := why_unavailable(agent.model_copy(update={"sandbox": False}), root):
        yield Check(f"{role}agent", "error", cause)
        return
    program = agent.command[0] if agent.command else agent.name
    yield Check(f"{role}agent", "ok", f"{program} is installed")
    yield from _version(root, agent, role)
    name = f"{role}sandbox"
    if profile(agent.name).is_users_program:
        yield Check(name, "ok", "None: a command agent is your own program.")
    elif not agent.sandbox:
        advice = "The agent's shell can do whatever you can."
        if not why_unavailable(agent.model_copy(update={"sandbox": True}), root):
            advice += f" Set sandbox = true under {table}."
        yield Check(name, "warning", advice)
    elif cause := why_unavailable(agent, root):
        yield Check(name, "error", cause)
    else:
        yield Check(name, "ok", "The agent's shell will be confined.")


def _version(root: Path, agent: Agent, role: str) -> Iterator[Check]:
    """Warn of a version that was never tried. One that the agent will not give is passed over."""
    known, version = profile(agent.name), installed_version(agent, root)
    if version and version not in known.tried_versions:
        advice = (
            f"{known.title} {version} was never tried with Tallow, which knows "
            f"{listing(list(known.tried_versions))}. If its usage cannot be read, a run warns, "
            "or under a hard cap pauses."
        )
        yield Check(f"{role}agent version", "warning", advice)


def _hard_caps(settings: Settings) -> Iterator[Check]:
    try:
        with Store() as store:
            refuse_a_new_run_at_a_cap(store, RunKind.STORIES, settings)
    except RefusedError as error:
        name = (
            "dollar cap" if any(cap.amount(settings.limits) for cap in DOLLAR_CAPS) else "day cap"
        )
        yield Check(name, "warning", f"A run would be refused. {error}")


def _night_models(root: Path, settings: Settings) -> Iterator[Check]:
    """Check the night's models. A fault is only a warning, since stories run without them."""
    for role, name in _NIGHT_CHECKS.items():
        model = model_settings(settings, role)
        if role == "optimizer" and dict(model) == dict(model_settings(settings, "target")):
            continue
        if cause := why_unusable(settings, role, root):
            yield Check(name, "warning", cause)
        else:
            yield Check(
                name, "ok", f"{model.name or 'The default'} on {model.backend} (not called)"
            )


def _memory(root: Path, settings: Settings) -> Iterator[Check]:
    try:
        if names := list(unread_rules(root, settings)):
            advice = (
                f"{profile(settings.agent.name).title} does not read the learned rules in "
                f"{listing(names)}. Copy them to {memory_document(root, settings).name}."
            )
            yield Check("memory", "warning", advice)
    except TallowError as error:
        yield Check("memory", "warning", str(error))


def _protections(root: Path, settings: Settings) -> Iterator[Check]:
    """Suggest the protections that no settings file mentions."""
    lines = []
    for each in (*PROTECTIONS, WORKTREES):
        table, key = each.setting.split(".")
        if not is_set(settings, each.setting):
            lines.append(f"{key} = {as_toml(each.value)} under [{table}]: {each.effect}")
    if not is_set(settings, WORKTREES.setting) and (commands := likely_setup_commands(root)):
        lines.append(f"With it, worktree_setup = {as_toml(commands)}")
    if lines:
        advice = f"These are off. For a night on its own, set in {SETTINGS_FILE}:"
        yield Check("protections", "warning", "\n".join([advice, *lines]))


def _data_directory() -> Check:
    try:
        with Store() as store, store.write():
            return Check("data directory", "ok", str(store.directory))
    except TallowError as error:
        return Check("data directory", "error", str(error))
    except OSError as error:
        return Check("data directory", "error", f"{error}. TALLOW_DATA_DIR chooses another folder.")
