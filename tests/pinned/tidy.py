"""Makes output equal from run to run, and short enough to read."""

import json
import re

MONTHS = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# These tests date their logs 2020, and an API has a version of 2023. All else is at noon today.
VARYING = [
    (UUID, "<uuid>"),
    (r"\b[0-9a-f]{40}\b", "<commit>"),
    (r"\b(?:msg_|req_)?(?:[0-9a-f]{32}|[0-9a-f]{24})\b", "<id>"),
    (r"(?<=project-)[0-9a-f]{6,}", "<hash>"),
    (r"(calls/[^/\s]+-|refs/tallow/\S+-)[0-9a-f]{8}\b", r"\1<id>"),
    (r"\b(?!202[03])20\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:?\d\d)?)?", "<date>"),
    (rf"\b\d\d? {MONTHS}\b|\b{MONTHS} \d\d?\b", "<day>"),
    (r"\b1[23]:\d\d(?::\d\d)?\b", "<time>"),
    (r"(?<![\d.])(?:1[7-9]|[23]\d)\d{8}(?:\d{3}|\d{9})?(?:\.\d+)?\b", "<instant>"),
    # A chart joins requests that came close together, so only its ends are certain.
    (r"(\[\[<instant>, 0\], )(?:\[<instant>, \d+\], )+", r"\1"),
    (r'(\b\w*pid"?[:=]? ?|\b(?:process|worker) )\d+', r"\1<pid>"),
    (r'("\w*(?:seconds|elapsed_s|duration_s)": )\d+\.[\de-]+', r"\1<seconds>"),
    (r"(?m)^tallow \d+\.\d+\S*$", "tallow <version>"),
    (r"'(<data>/schedules/[^']+)'", r"\1"),
    (r"claude-\d+/", "claude-<uid>/"),
]
WIDTH = 240


def steady(text):
    for pattern, name in VARYING:
        text = re.sub(pattern, name, text)
    # The last digits of a sum depend on the order of its terms.
    return re.sub(r"\d+\.\d{10,}", lambda number: str(round(float(number[0]), 9)), text)


def decoded(value):
    """Return text that holds a JSON object or list as data, and anything else as it is."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in "{[" else value
    except ValueError:
        return value


def laid_out(value, clean, indent=""):
    """Return JSON with a line for each member, except of what is short or holds nothing nested."""
    line = clean(json.dumps(value, ensure_ascii=False))
    members = value.values() if isinstance(value, dict) else value
    if len(line) <= WIDTH or not isinstance(value, dict | list):
        return line
    if len(line) <= 2 * WIDTH and not any(isinstance(each, dict | list) for each in members):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + laid_out(v, clean, inner) for v in value) + "]"
    lines = (clean(f'{inner}"{k}": {laid_out(v, clean, inner)}') for k, v in value.items())
    return "{\n" + ",\n".join(lines) + "}"


def unpadded(text):
    """Return help without its padding and blank lines."""
    if not text.startswith("Usage: tallow"):
        return text
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())
