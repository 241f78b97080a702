"""Add Tallow's hooks and status line to an agent's JSON settings, and take them out again."""

import json
from collections.abc import Iterator

from tallow.agents.hooking import CommandHooks
from tallow.hooks.commands import hook_command, is_ours, status_line_command, wrapped_by
from tallow.system.json_file import JsonFile, Keys

Originals = dict[str, str]
"""How values were written before an edit, by their keys, where the edit hides that. It is stored
in place of a copy of the file, which may hold the user's keys."""


def add_hooks(file: JsonFile, agent: str, hooks: CommandHooks, originals: Originals) -> None:
    """Append ours, or renew them where they are, since Codex trusts a hook by its position."""
    for event in (hooks.prompt_event, *hooks.later_events):
        command = hook_command(agent, is_for_prompts=event == hooks.prompt_event)
        if found := [keys for keys in our_hooks(file) if keys[1] == event]:
            for keys in found:
                if file.get(*keys, "command") != command:
                    file.replace((*keys, "command"), json.dumps(command))
        else:
            group = {"hooks": [{"type": "command", "command": command, **hooks.options}]}
            _add(file, ("hooks", event), [group], originals)


def remove_hooks(file: JsonFile, originals: Originals) -> None:
    while keys := next(our_hooks(file), None):
        is_alone = len(file.get(*keys[:-1])) == 1
        _delete(file, keys[:-2] if is_alone else keys, originals)


def our_hooks(file: JsonFile) -> Iterator[Keys]:
    events = file.get("hooks")
    for event in events if isinstance(events, dict) else ():
        for outer in _indexes(events[event]):
            for inner in _indexes(file.get("hooks", event, outer, "hooks")):
                keys = "hooks", event, outer, "hooks", inner
                if is_ours(file.get(*keys, "command")):
                    yield keys


def add_status_line(file: JsonFile, key: str, originals: Originals) -> None:
    keys = key, "command"
    if not file.has(key):
        _add(file, (key,), {"type": "command", "command": status_line_command("")}, originals)
        return
    if not isinstance(command := file.get(*keys), str) or not command.strip():
        raise file.refusal((key,), f"{key} has no command to wrap. Give it one, or delete it.")
    if (wrapped := wrapped_by(command)) is None:
        if "tallow statusline" in command:
            return
        wrapped, originals[_name(keys)] = command, file.source(keys)
    if command != status_line_command(wrapped):
        file.replace(keys, json.dumps(status_line_command(wrapped)))


def remove_status_line(file: JsonFile, key: str, originals: Originals) -> None:
    keys = key, "command"
    if wrapped := wrapped_by(file.get(*keys)):
        original = originals.get(_name(keys), "null")
        file.replace(keys, original if json.loads(original) == wrapped else json.dumps(wrapped))
    elif wrapped is not None:
        _delete(file, (key,), originals)


def has_status_line(file: JsonFile, key: str) -> bool:
    return wrapped_by(file.get(key, "command")) is not None


def _add(file: JsonFile, keys: tuple[str, ...], value: object, originals: Originals) -> None:
    """Put the value at the keys, or extend the list there, making the objects on the way."""
    depth = next(
        depth for depth in range(len(keys), -1, -1) if not depth or file.has(*keys[:depth])
    )
    there, missing = keys[:depth], keys[depth:]
    if not isinstance(file.get(*there), dict if missing else list):
        kind = "an object" if missing else "a list"
        raise file.refusal(there, f"{_name(there)} must be {kind}.")
    if not file.get(*there):
        originals[_name(there)] = file.source(there)
    if missing:
        for key in reversed(missing[1:]):
            value = {key: value}
        file.append(there, value, missing[0])
    elif isinstance(value, list):
        file.append(there, *value)


def _delete(file: JsonFile, keys: Keys, originals: Originals) -> None:
    """Delete a value, and with it each object or list that was there only to hold it."""
    file.delete(keys)
    parent = keys[:-1]
    if file.get(*parent):
        return
    left, original = file.source(parent), originals.get(_name(parent))
    if original is not None:
        if original[:-1].strip() == left[:-1].strip():
            file.replace(parent, original)
    elif parent and not left[1:-1].strip():
        _delete(file, parent, originals)


def _name(keys: Keys) -> str:
    return ".".join(map(str, keys))


def _indexes(value: object) -> range:
    return range(len(value) if isinstance(value, list) else 0)
