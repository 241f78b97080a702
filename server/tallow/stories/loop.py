"""Work through a backlog: start each story when it may start, and see it to its end."""

import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial

from tallow.backlog.files import read_backlog
from tallow.backlog.model import Backlog, Story
from tallow.backlog.specs import spec_path
from tallow.config.models import Stories
from tallow.meter.halt import Halt, halt_if_due, pause
from tallow.meter.in_force import settings_in_force
from tallow.store import questions, stories
from tallow.store.database import Store
from tallow.store.runs import Run
from tallow.store.stories import Phase, Progress
from tallow.stories import worktrees
from tallow.stories.escalation import NeedsPerson
from tallow.stories.job import Job
from tallow.stories.plan import dirty_tree_message
from tallow.stories.selection import candidates, done_keys, from_options, why_waiting
from tallow.stories.sessions import settle_dead_sessions
from tallow.stories.steps import see_through
from tallow.system.text import listing

_MOST_THREADS = 32


def run_stories(store: Store, run: Run, held_locks: tuple[int, ...]) -> str:
    """Returns a summary when no story is left, and raises Halt to end sooner."""
    loop = Loop(store, run, held_locks)
    loop.work_through(partial(candidates, selection=loop.selection))
    phases = Counter(progress.phase for progress in stories.in_run(store, run.id))
    backlog = read_backlog(loop.home.backlog)
    done, left = done_keys(backlog), candidates(backlog, loop.selection)
    stuck = [f"{story.key} ({why})" for story in left if (why := why_waiting(story, done))]
    summary = f"{phases[Phase.DONE]} done, {phases[Phase.DEFERRED]} deferred"
    return f"{summary}; not started: {listing(stuck, 3)}" if stuck else summary


class Loop:
    """Decides in the worker's main thread. Each story runs in a thread, with a Store of its own."""

    def __init__(self, store: Store, run: Run, held_locks: tuple[int, ...]) -> None:
        self._store, self._run, self._held_locks = store, run, held_locks
        self.home, self.selection = from_options(run.root, run.options)
        self._begun: set[str] = set()
        self._in_hand: dict[str, Job] = {}
        """Running, or waiting for a person."""
        self._just_done: list[str] = []

    def work_through(self, to_do: Callable[[Backlog], list[Story]], uncounted: int = 0) -> None:
        """After a halt nothing new starts, and the stories under way end by themselves."""
        settle_dead_sessions(self._store, self._run.project_id)
        self.home.remove_drafts()
        unfinished = deque(self._unfinished_jobs())
        running: dict[Future[Progress], Job] = {}
        halts: list[Exception] = []
        with ThreadPoolExecutor(_MOST_THREADS) as pool:
            while True:
                try:
                    while len(running) < self._settings.parallel and self._may_go_on(halts):
                        job = unfinished.popleft() if unfinished else self._next(to_do, uncounted)
                        if job is None:
                            break
                        self._in_hand[job.story.key] = job
                        running[pool.submit(_in_own_thread, job)] = job
                except Exception as error:
                    halts.append(error)
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key = running.pop(future).story.key
                    try:
                        self._just_done += [key] * (future.result().phase is Phase.DONE)
                        del self._in_hand[key]
                    except Exception as error:
                        halts.append(error)
        if halts:
            raise _most_telling(halts)

    @property
    def _settings(self) -> Stories:
        return settings_in_force(self._store, self._run.id).stories

    def _may_go_on(self, halts: list[Exception]) -> bool:
        isolated = all(job.is_isolated for job in self._in_hand.values())
        return isolated and all(isinstance(halt, NeedsPerson) for halt in halts)

    def _unfinished_jobs(self) -> list[Job]:
        jobs = [self._job(progress) for progress in stories.in_run(self._store, self._run.id)]
        self._begun = {job.story.key for job in jobs}
        for job in jobs:
            if job.progress.is_settled and job.is_isolated and worktrees.ready_mark(job).exists():
                worktrees.remove(job)
        return [job for job in jobs if not job.progress.is_settled]

    def _next(self, to_do: Callable[[Backlog], list[Story]], uncounted: int) -> Job | None:
        most = self.selection.max_stories
        if most is not None and len(self._begun) >= most + uncounted:
            return None
        backlog = read_backlog(self.home.backlog)
        done = done_keys(backlog) - self._in_hand.keys()
        left = [story for story in to_do(backlog) if story.key not in self._begun]
        story = next((story for story in left if not why_waiting(story, done)), None)
        if story is None:
            return None
        self._pause_at_a_checkpoint(backlog, story)
        beside = [*filter(None, map(backlog.find, self._in_hand))]
        if beside and not self._may_run_beside(story, beside, backlog):
            return None
        halt_if_due(self._store, self._run.id, spending=True)
        return self._begin(story)

    def _pause_at_a_checkpoint(self, backlog: Backlog, upcoming: Story) -> None:
        pause_after = self._settings.pause_after
        epics_in_hand = {story.epic for story in filter(None, map(backlog.find, self._in_hand))}
        for story in filter(None, map(backlog.find, reversed(self._just_done))):
            if story.done_checkpoint or pause_after == "story":
                raise pause(f"{story.key} is done. Look it over, then resume for {upcoming.key}.")
            if pause_after == "epic" and story.epic not in (None, upcoming.epic, *epics_in_hand):
                raise pause(
                    f"Epic {story.epic} is over. Look it over, then resume for {upcoming.key}."
                )
        self._just_done.clear()

    def _may_run_beside(self, story: Story, others: list[Story], backlog: Backlog) -> bool:
        """A backlog that marks its parallel stories means its phases to run in order."""
        if story.exclusive or any(other.exclusive or other.done_checkpoint for other in others):
            return False
        in_order = self._settings.pause_after == "epic" or any(s.exclusive for s in backlog.stories)
        return not in_order or all(other.epic == story.epic for other in others)

    def _begin(self, story: Story) -> Job:
        store, run, home = self._store, self._run, self.home
        isolated = self._settings.isolation == "worktree"
        if not isolated and (message := dirty_tree_message(home)):
            raise pause(message)
        head = home.git.head()
        job = self._job(
            Progress(
                run_id=run.id,
                story_id=stories.identify(store, run.project_id, home.backlog_name, story.key).id,
                title=story.title,
                text=story.text,
                written_status=story.written_status,
                branch=home.git.branch(),
                baseline=head,
                restore_point=head,
                seen_head=head,
                started_at=time.time(),
                closes=story.closes_deferred,
            )
        )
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
            job.note("story-start", "story started", "" if job.is_triage else story.title)
        self._begun.add(story.key)
        return job

    def _job(self, progress: Progress) -> Job:
        story = stories.get(self._store, progress.story_id)
        return Job(self._store, self.home, story, progress, self._held_locks)


def _in_own_thread(job: Job) -> Progress:
    with job.store.another() as store:
        own = replace(job, store=store)
        see_through(own)
        return own.progress


def _most_telling(halts: list[Exception]) -> Exception:
    """A fault, else a halt of the whole run, else all that waits for a person."""
    for halt in sorted(halts, key=lambda halt: isinstance(halt, Halt)):
        if not isinstance(halt, NeedsPerson):
            return halt
    return pause(" ".join(map(str, halts)))
