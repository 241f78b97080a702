"""Take secrets out of text that is about to be stored, shown or sent."""

import os
import re
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from pathlib import Path

MARK = "[REDACTED]"
MIN_KNOWN_CHARS = 8

# Every pattern starts at a fixed word or at the start of a run, so no run is scanned twice.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    # Atomic groups, since Python before 3.11.5 gets a possessive group wrong.
    r"(?:(?>(?:[^-]|-(?!----))*)-----END [A-Z ]{0,40}-----"
    r"|(?>(?:(?>(?:\s|\\[rn])+)[\w+/=]{16,}+)+))"
)
_TOKEN = re.compile(
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?:"
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-(?=[A-Za-z_-]*+\d)[\w-]{20,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35,}"
    r"|ya29\.[\w-]{20,}|(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|(?:pypi|xai)-[\w-]{60,}"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)",
    re.ASCII,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*+:)[^\s/\"]+(?=@)")
_AUTHORIZATION = re.compile(
    r"(authorization[\"']?: *+[\"']?(?:bearer|basic|token) ++|\bbearer (?=[a-z]*+\d))"
    r"[\w.~+/-]{12,}+=*",
    re.ASCII | re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    r"(?P<name>password|passwd|passphrase|secret|token|(?:api|access|secret|private|account)[_-]?key)"
    r"(?:\\?[\"'])?(?P<sign>[ \t]{0,8}[=:][ \t]{0,8})(?![=:])"
    r"(?:\\?(?P<quote>[\"'])(?P<quoted>[^\"'\\\n]{1,512}+)\\?(?P=quote)"
    r"|(?P<bare>[^\s\"'`\\,;&)}]++))",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"[$<{\[%(]|[*.x…]+$|(?:none|null|true|false)$", re.IGNORECASE)
_CODE = re.compile(r"[A-Za-z_][\w.]*+[(\[]|[A-Za-z]*+[_.][A-Za-z_.]*+$")
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API)?KEY|TOKEN|SECRET|PASS|PAT|CREDENTIALS?)(?:_\d+)?$|PASSW(?:OR)?D$"
    r"|^OTEL_\w+_HEADERS$",
    re.I,
)


def redact(text: str) -> str:
    """Return the text without known secrets, or anything that has the shape of one."""
    text = _TOKEN.sub(MARK, _PRIVATE_KEY.sub(MARK, redact_known(text)))
    for pattern in (_URL_PASSWORD, _AUTHORIZATION):
        text = pattern.sub(rf"\1{MARK}", text)
    return _ASSIGNMENT.sub(_without_value, text)


def redact_known(text: str) -> str:
    """Return the text without the values of environment variables named like secrets."""
    for value in _known_values():
        text = text.replace(value, MARK)
    return text


def scrub_log(path: Path) -> None:
    """Star out known values in place, so that every offset into the log still holds."""
    values = [*map(os.fsencode, _known_values())]
    if not (values and path.exists() and path.stat().st_size):
        return
    with path.open("r+b", buffering=0) as file, mmap(file.fileno(), 0, access=ACCESS_READ) as log:
        for value in values:
            at = -len(value)
            while (at := log.find(value, at + len(value))) >= 0:
                os.pwrite(file.fileno(), b"*" * len(value), at)


def _known_values() -> list[str]:
    """Return the secret values, the longest first, since one may hold another."""
    values = {os.environ.get(name, "").strip() for name in os.environ if _is_secret_name(name)}
    return sorted(filter(_could_be_secret, values), key=len, reverse=True)


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def _could_be_secret(value: str) -> bool:
    """Rule out a path or a plain word, such as "postgres", which ordinary text also has."""
    is_word = value.isalpha() and value.islower() and len(value) < 12
    is_path = value.startswith(("/", "~/")) and "." in value
    return len(value) >= MIN_KNOWN_CHARS and not is_word and not is_path


def _without_value(assignment: re.Match[str]) -> str:
    group = "quoted" if assignment["quoted"] else "bare"
    value, name = assignment[group], assignment["name"].lower()
    if _PLACEHOLDER.match(value) or (group == "bare" and _CODE.match(value)):
        return assignment[0]
    has_digit = any(map(str.isdigit, value))
    if name.startswith("pass"):
        is_set = group == "quoted" or (assignment["sign"] == "=" and value.lower() != name)
        is_secret = is_set or (has_digit and len(value) >= 6)
    else:
        is_secret = " " not in value and len(value) >= (8 if has_digit else 20)
    if not is_secret:
        return assignment[0]
    start, end = (position - assignment.start() for position in assignment.span(group))
    return assignment[0][:start] + MARK + assignment[0][end:]
