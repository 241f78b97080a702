"""report.md, written from report.json for a person."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from tallow.system.text import one_line

if TYPE_CHECKING:
    from tallow.night.outcome import Json

_HEADLINES = {
    "accept_new_best": "The edits improved the validation tasks",
    "greedy_applied": "The gate is off, so the edits stand unchecked",
    "greedy_noop": "There were no edits",
    "reject": "No edit improved the validation tasks",
    "reject_unverified": "The edits are unverified, and were not staged",
    "undecided": "The evidence did not decide, so nothing was staged",
    "budget_exhausted": "The budget ran out before anything was scored",
    "no_tasks": "There were no tasks to learn from",
    "failed": "The night failed",
}


def headline(report: Json) -> str:
    text = _HEADLINES[report["gate_action"]]
    if report["gate_action"] == "reject" and not report["gate_trials"]:
        text = "No edit was tried"
    if report["accepted"]:
        scores = f"{score(report['baseline_score'])} to {score(report['candidate_score'])}"
        text += f" ({scores}, {'confirmed' if report['confirmed'] else 'not confirmed'})"
    return text


def score(value: float | None) -> str:
    return "not scored" if value is None else f"{value:.3f}"


def report_page(report: Json) -> str:
    title = "Dry run" if report["dry_run"] else f"Night {report['night']}"
    usage, cap = report["usage"], report["max_tokens_per_night"]
    spend = f"{usage['weighted']:,}{f' of {cap:,}' if cap else ''} weighted tokens"
    summary = [
        f"Validation score: {score(report['baseline_score'])} before, "
        f"{score(report['candidate_score'])} after",
        f"Spent {spend} ({usage['raw']:,} raw) on {report['n_tasks']:,} tasks",
    ]
    if test := report["held_out_test"]:
        summary.append(f"Held-out test: {test['hard']:.3f} of {test['n_test']} tasks passed")
    if report["no_edits_reason"] and report["gate_action"] in ("reject", "greedy_noop"):
        summary.append(report["no_edits_reason"])
    if report["staged"]:
        summary.append("Nothing changes until you run `tallow adopt`")
    blocks = [
        f"# {title}: {headline(report)}",
        "\n".join(f"- {line}" for line in [*summary, *map(_text, report["notes"])]),
        _edits("What changed, and why", report["edits"]),
        _edits("Edits that were turned down", report["rejected_edits"]),
        _edits("Edits that matched no rule", report["unmatched_edits"]),
        _evidence(report["confirmation"]),
        *map(_trial, report["gate_trials"]),
        _groups(report["skill_groups"]),
        _table(
            "Tokens by step",
            ["Step", "Weighted", "Raw"],
            ([s["step"], f"{s['weighted']:,}", f"{s['raw']:,}"] for s in report["steps"]),
        ),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _edits(title: str, edits: list[Json]) -> str:
    rows = (
        [e["target"], e["op"], e["content"], e["anchor"], e.get("reason") or e["rationale"]]
        for e in edits
    )
    return _table(title, ["File", "Edit", "Rule", "In place of", "Why"], rows)


def _evidence(confirmation: Json | None) -> str:
    if not confirmation:
        return ""
    trial = confirmation["trial"]
    lines = [
        f"## Evidence: {confirmation['verdict']}\n",
        f"- Trial: {trial['wins']} tasks better and {trial['losses']} worse "
        f"(sign test, p = {trial['p_value']:.2g})",
    ]
    if confirmation["rounds"]:
        lines.append(
            f"- {confirmation['rounds']} fresh rounds: {confirmation['wins']} pairs better and "
            f"{confirmation['losses']} worse (log likelihood ratio "
            f"{confirmation['log_likelihood_ratio']:.2f}; "
            f"±{confirmation['deciding_ratio']:.2f} decides)"
        )
    return "\n".join(lines)


def _trial(trial: Json) -> str:
    if trial["target"] == "final":
        return ""
    ending = "kept" if trial["accepted"] else "not kept"
    ending += ", since a task got worse" if trial["blocked_by_regression"] else ""
    scores = f"{score(trial['baseline_score'])} to {score(trial['candidate_score'])}"
    rows = (
        [
            delta["task_id"],
            score(delta["baseline_score"]),
            score(delta["candidate_score"]),
            delta["status"],
        ]
        for delta in trial["task_deltas"]
    )
    title = f"Trial of the {trial['target']} edits: {scores}, {ending}"
    return _table(title, ["Task", "Before", "After", "Change"], rows)


def _groups(groups: list[Json]) -> str:
    rows = (
        [
            group["skill_name"],
            group["gate_action"] or group["status"],
            score(group["baseline_score"]),
            score(group["candidate_score"]),
            "; ".join(edit["content"] or f"delete {edit['anchor']}" for edit in group["edits"]),
            group["reason"],
        ]
        for group in groups
    )
    return _table("Skills", ["Skill", "Result", "Before", "After", "Rules", "Note"], rows)


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [f"| {' | '.join(map(_text, row))} |" for row in rows]
    head = [f"## {title}\n", f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
    return "\n".join(head + body) if body else ""


def _text(text: str) -> str:
    """An underscore inside a word is never emphasis, so names stay searchable."""
    return re.sub(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 2_000))
