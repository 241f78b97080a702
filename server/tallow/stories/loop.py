"""Work through a backlog: start each story when it may start, and run it to its end."""

import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Backlog, Story
from tallow.backlog.specs import spec_path
from tallow.config.models import Settings
from tallow.meter.halt import Halt, halt_if_due, pause
from tallow.meter.in_force import settings_in_force
from tallow.store import questions, stories
from tallow.store.database import Store
from tallow.store.journal import EventKind
from tallow.store.runs import Run
from tallow.store.stories import Phase, Progress
from tallow.stories import worktrees
from tallow.stories.branch.holding import home_of
from tallow.stories.carrying import carried_into, with_carried_work
from tallow.stories.escalation import NeedsPerson, needs_person, stays_parked
from tallow.stories.issues.in_a_run import fetch_again
from tallow.stories.job import Job
from tallow.stories.owner import require_rest
from tallow.stories.plan import dirty_tree_message
from tallow.stories.selection import candidates, done_keys, why_waiting
from tallow.stories.sessions import settle_dead_sessions
from tallow.stories.steps import over_its_cap, run_to_end
from tallow.stories.timing import note_left, why_too_late
from tallow.stories.workspace import Workspace
from tallow.system.text import listing, one_line

_MOST_THREADS = 32


def run_stories(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Run the stories, and return a summary when none is left. Raises Halt to end sooner."""
    loop = Loop(store, run, held_locks)
    loop.work_through(partial(candidates, selection=loop.selection))
    phases = Counter(progress.phase for progress in stories.in_run(store, run.id))
    backlog = read_backlog(loop.home.backlog)
    done, left = done_keys(backlog), candidates(backlog, loop.selection)
    stuck = [f"{story.key} ({why})" for story in left if (why := loop.why_not(story, done))]
    if loop.left_for_time:
        stuck.insert(0, f"{listing(loop.left_for_time, 3)} ({loop.too_late})")
    summary = f"{phases[Phase.DONE]} done, {phases[Phase.DEFERRED]} deferred"
    return f"{summary}; not started: {listing(stuck, 3)}" if stuck else summary


class Loop:
    """The scheduler of a run's stories. Each runs in a thread, with a Store of its own."""

    def __init__(self, store: Store, run: Run, held_locks: tuple[int, ...]) -> None:
        self._store, self._run, self._held_locks = store, run, held_locks
        self.home, self.selection = home_of(store, run), run.options.selection
        self._checkout = Workspace.of(run.root, run.options)
        self._begun: set[str] = set()
        self._under_way: dict[str, Job] = {}
        """Running, or waiting for a person with its work in place."""
        self._parked: dict[str, Job] = {}
        self._just_done: list[str] = []
        self._deferred_in_a_row: list[Job] = []
        self.left_for_time: list[str] = []
        self.too_late = ""

    def work_through(self, to_do: Callable[[Backlog], list[Story]], uncounted: int = 0) -> None:
        """Run stories until none can start. After a halt, those under way end by themselves."""
        settle_dead_sessions(self._store, self._run.project_id)
        self.home.remove_drafts()
        self._checkout.refresh_databases()
        unfinished = deque(self._unfinished_jobs())
        running: dict[Future[Progress], Job] = {}
        halts: list[Exception] = []
        with ThreadPoolExecutor(_MOST_THREADS) as pool:
            while True:
                try:
                    while len(running) < self._settings.stories.parallel and self._may_go_on(halts):
                        job = unfinished.popleft() if unfinished else self._next(to_do, uncounted)
                        if job is None:
                            break
                        self._under_way[job.story.key] = job
                        running[pool.submit(_in_own_thread, job)] = job
                except Exception as error:
                    halts.append(error)
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    try:
                        self._note_ending(replace(job, progress=future.result()))
                    except Exception as error:
                        halts.append(error)
        if self.left_for_time and (
            halt := note_left(self._store, self._run, self.left_for_time, self.too_late)
        ):
            halts.append(halt)
        if halts := [*halts, *map(needs_person, self._parked.values())]:
            raise _halt_to_report(halts)

    def why_not(self, story: Story, done: set[str]) -> str:
        """Return why the story may not start, or nothing if it may."""
        if why := why_waiting(story, done):
            return why
        limits = self._settings.limits
        if limits.story_budget_mode == "enforce" and story.key not in self._begun:
            project_id, backlog = self._run.project_id, self.home.backlog_name
            stored = stories.identify(self._store, project_id, backlog, story.key)
            if over_its_cap(self._store, stored, limits):
                return "it is over max_tokens_per_story"
        return ""

    @property
    def _settings(self) -> Settings:
        return settings_in_force(self._store, self._run.id)

    def _may_go_on(self, halts: list[Exception]) -> bool:
        isolated = all(job.is_isolated for job in self._under_way.values())
        return isolated and all(isinstance(halt, NeedsPerson) for halt in halts)

    def _unfinished_jobs(self) -> list[Job]:
        jobs = [self._job(progress) for progress in stories.in_run(self._store, self._run.id)]
        self._begun = {job.story.key for job in jobs}
        self._parked = {job.story.key: job for job in jobs if job.progress.is_parked}
        for job in jobs:
            if job.is_isolated and job.progress.is_over and worktrees.ready_mark(job).exists():
                worktrees.remove(job)
        return [job for job in jobs if not (job.progress.is_over or job.progress.is_parked)]

    def _note_ending(self, job: Job) -> None:
        key, phase = job.story.key, job.progress.phase
        del self._under_way[key]
        if job.progress.is_parked:
            self._parked[key] = job
        elif phase is Phase.DONE:
            self._just_done.append(key)
            self._deferred_in_a_row.clear()
        elif phase is Phase.DEFERRED:
            self._deferred_in_a_row.append(job)

    def _next(self, to_do: Callable[[Backlog], list[Story]], uncounted: int) -> Job | None:
        self._checkout.refresh_databases()
        backlog = read_backlog(self.home.backlog)
        for key, job in self._parked.items():
            if not stays_parked(job):
                row = backlog.find(key)
                if row and not self._may_start(row, backlog):
                    return None
                self._fetch_issues()
                return self._parked.pop(key)
        carried = stories.carried_in_run(self._store, self._run.id)
        story = self._next_story(backlog, to_do(backlog), carried, uncounted)
        if story is None:
            # No task is left to carry this work on, so the last to hold it has to finish it.
            is_stranded = carried and not (self._under_way or self._parked)
            return self._job([*carried.values()][-1]) if is_stranded else None
        if not self._may_start(story, backlog) or self._is_too_late(story, to_do, backlog):
            return None
        halt_if_due(self._store, self._run.id, spending=True)
        if self._fetch_issues() and story not in to_do(read_backlog(self.home.backlog)):
            return self._next(to_do, uncounted)
        return self._begin(story, backlog, carried)

    def _fetch_issues(self) -> bool:
        return fetch_again(self._store, self._run, self.home, self._held_locks)

    def _is_too_late(
        self, story: Story, to_do: Callable[[Backlog], list[Story]], backlog: Backlog
    ) -> bool:
        self.too_late = why_too_late(self._store, self._run.id)
        self.left_for_time = []
        if self.too_late:
            done = done_keys(backlog)
            ready = (each.key for each in to_do(backlog) if not why_waiting(each, done))
            keys = dict.fromkeys([story.key, *ready])
            self.left_for_time = [key for key in keys if key not in self._begun]
        return bool(self.too_late)

    def _may_start(self, story: Story, backlog: Backlog) -> bool:
        self._pause_at_a_checkpoint(backlog, story)
        self._pause_if_going_nowhere()
        beside = [*filter(None, map(backlog.find, self._under_way))]
        return not beside or self._may_run_beside(story, beside, backlog)

    def _next_story(
        self, backlog: Backlog, to_do: list[Story], carried: dict[str, Progress], uncounted: int
    ) -> Story | None:
        most, unfinished = self.selection.max_stories, {*self._under_way, *self._parked}
        has_had_enough = most is not None and len(self._begun) >= most + uncounted
        done = done_keys(backlog) - unfinished
        # Tasks that are verified together take turns, since each starts from the last one's work.
        busy = {row.verified_with for row in filter(None, map(backlog.find, unfinished))} - {None}
        for story in to_do:
            if story.key in self._begun or story.verified_with in busy:
                continue
            earlier = {row.key for row in carried_into(story, backlog, carried)}
            if (earlier or not has_had_enough) and not self.why_not(story, done | earlier):
                return story
        return None

    def _pause_at_a_checkpoint(self, backlog: Backlog, upcoming: Story) -> None:
        pause_after = self._settings.stories.pause_after
        epics_under_way = {story.epic for story in filter(None, map(backlog.find, self._under_way))}
        for story in filter(None, map(backlog.find, reversed(self._just_done))):
            if story.done_checkpoint or pause_after == "story":
                raise pause(f"{story.key} is done. Look it over, then resume for {upcoming.key}.")
            if pause_after == "epic" and story.epic not in (None, upcoming.epic, *epics_under_way):
                raise pause(
                    f"Epic {story.epic} is over. Look it over, then resume for {upcoming.key}."
                )
        self._just_done.clear()

    def _pause_if_going_nowhere(self) -> None:
        deferred = self._deferred_in_a_row
        if 0 < self._settings.limits.max_deferrals_in_a_row <= len(deferred):
            raise pause(
                f"max_deferrals_in_a_row is reached: {listing([j.story.key for j in deferred])} "
                f"were deferred. The last: {one_line(deferred[-1].progress.reason)} "
                "Resume goes on with the next story."
            )

    def _may_run_beside(self, story: Story, others: list[Story], backlog: Backlog) -> bool:
        """Return whether the stories may run together.

        `[P]` marks keep a backlog's phases apart.
        """
        if story.exclusive or any(other.exclusive or other.done_checkpoint for other in others):
            return False
        by_epic = self._settings.stories.pause_after == "epic"
        in_order = by_epic or any(each.exclusive for each in backlog.stories)
        return not in_order or all(other.epic == story.epic for other in others)

    def _begin(self, story: Story, backlog: Backlog, carried: dict[str, Progress]) -> Job:
        store, run, home = self._store, self._run, self.home
        isolated = self._settings.stories.isolation == "worktree" or bool(run.options.branch)
        require_rest(home)
        if not isolated and (message := dirty_tree_message(home)):
            raise pause(message)
        head = home.git.head()
        progress = Progress(
            run_id=run.id,
            story_id=stories.identify(store, run.project_id, home.backlog_name, story.key).id,
            title=story.title,
            text=story.text,
            written_status=story.written_status,
            branch=home.git.branch(),
            baseline=head,
            restore_point=head,
            started_at=time.time(),
            closes=story.closes_deferred,
        )
        job = self._job(with_carried_work(progress, story, backlog, carried))
        needs_plan = (
            story.spec_checkpoint and not spec_path(home.root, home.backlog, story).exists()
        )
        phase = (
            Phase.TRIAGING if job.is_triage else Phase.PLANNING if needs_plan else Phase.DEVELOPING
        )
        with store.write():
            stories.begin(store, job.progress)
            job.save(phase=phase, worktree=f"worktrees/{job.name}" if isolated else None)
            questions.drop(store, run.id, story.key)
            job.note(EventKind.STORY_START, "story started", "" if job.is_triage else story.title)
        self._begun.add(story.key)
        return job

    def _job(self, progress: Progress) -> Job:
        story = stories.get(self._store, progress.story_id)
        return Job(self._store, self.home, story, progress, self._held_locks)


def _in_own_thread(job: Job) -> Progress:
    with job.store.another() as store:
        own = replace(job, store=store)
        run_to_end(own)
        return own.progress


def _halt_to_report(halts: list[Exception]) -> Exception:
    """Return the halt to report: a fault, else a halt of the run, else all the questions."""
    for halt in sorted(halts, key=lambda halt: isinstance(halt, Halt)):
        if not isinstance(halt, NeedsPerson):
            return halt
    return pause(" ".join(map(str, halts)))
