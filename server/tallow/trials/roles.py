"""Tell the files that judge work, which are tests and their runner's settings, from the work."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from posixpath import dirname, join, normpath, splitext
from typing import Self

from tallow.checkouts.frameworks import framework_of
from tallow.checkouts.preparation import LOCK_FILE, MANIFEST
from tallow.system.git import Git

_IN_A_TEST_FOLDER = re.compile(
    r"(?:^|/)(?:tests?|specs?|e2e|testdata|__(?:tests|mocks|snapshots|fixtures)__)/", re.IGNORECASE
)
# These match a framework's pattern, and yet are run as no test: `testing.py`, and Rust's sources.
_ONLY_LIKE_A_TEST = re.compile(
    r"(?:^|/)(?:conftest|test(?!_|s?\.py)[^/]*)\.py$|^(?!.*tests/).*\.rs$"
)
_SCRIPT_SETTINGS = (
    r"(?:vite|vitest|jest|babel|karma|ava|playwright|postcss)(?:[.-][\w.-]+)?"
    r"\.(?:config|conf|workspace|projects|setup|preset)\b[^/]*"
)
_RUNNERS_FILE = re.compile(
    r"(?:^|/)(?:\.[^/]+|node_modules|(?:site|dist)-packages|__pycache__|[^/]*\.(?:dist|egg)-info"
    r"|conftest|(?:site|user)customize)(?:/|$)"
    r"|(?:^|/)(?:(?:conftest|(?:site|user)customize|noxfile)\.[^/]+|(?:pytest|tox)\.(?:ini|toml)"
    rf"|{_SCRIPT_SETTINGS}|[jt]sconfig[^/]*\.json|setup-?tests?\.[^/]+|tests?[.-]?setup\.[^/]+"
    r"|(?:uv|poetry|bunfig|nextest)\.toml|pyvenv\.cfg|phpunit\.xml[^/]*|(?:gnu)?makefile|justfile)$"
    r"|\.(?:pth|pyc|egg-link|snap)$",
    re.IGNORECASE,
)
_NAMES_OTHER_FILES = re.compile(
    rf"(?:^|/)(?:{_SCRIPT_SETTINGS}|package\.json|\.mocharc[^/]*|conftest\.py|pyproject\.toml"
    r"|\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg)$"
)
_LOADED_FILES = re.compile(
    r"\b(?:setupFiles\w*|global(?:Setup|Teardown)|test(?:Environment|Runner|ResultsProcessor)"
    r"""|environment|reporters|runner|snapshotSerializers)["']?\s*:\s*"""
    r"(\[[^\]]{0,2000}|[^,}\n]{0,300})"
)
# In a test script, only what it runs counts, and not the source that it also lints.
_RUN_BY_A_SCRIPT = re.compile(
    r"""(?:\b(?:node|tsx|sh|bash)|--(?:require|import|config)|\s-[rc])[ =]+([\w./][\w./@-]*)"""
)
_LOADED_MODULES = re.compile(
    r"""\bpytest_plugins\s*=\s*([\[(][^\])]{0,2000}|.{0,300})|(?<!\w)-p["', ]*([\w.]+)"""
)
_WORD = re.compile(r"[\w./@-]+")
_PROSE = re.compile(
    r"\.(?:md|mdx|rst|adoc)$|^docs?/|(?:^|/)(?:CHANGE\w*|HISTORY|NEWS|README|LICEN[CS]E)(?:\.txt)?$"
)


def is_test_file(name: str) -> bool:
    """Return whether a test runner can be given this file."""
    return framework_of(name) is not None and not _ONLY_LIKE_A_TEST.search(name)


def is_prose(name: str) -> bool:
    return bool(_PROSE.search(name))


def is_of_the_tests(name: str) -> bool:
    return is_test_file(name) or bool(_IN_A_TEST_FOLDER.search(name))


@dataclass(frozen=True)
class Judges:
    """The files that come from a task's commit, whatever an agent did to them."""

    named: Collection[str]
    """Paths, with or without their endings, that the commands or the runner's settings load."""
    packages: Collection[str]
    """The folders of Python packages, in which a `setup.py` is a module like any other."""

    @classmethod
    def of(cls, git: Git, commit: str, commands: Sequence[str]) -> Self:
        names = git.run("ls-tree", "-r", "--name-only", "-z", commit).split("\0")
        named = {normpath(word) for command in commands for word in _WORD.findall(command)}
        # A bare word, such as a package that coverage measures, names no module.
        named = {*names} & named | {*_modules("\n".join(commands))}
        for name in filter(_NAMES_OTHER_FILES.search, names):
            text = git.run("cat-file", "blob", f"{commit}:{name}")
            named.update(_modules(text))
            if not name.endswith((".py", ".toml", ".ini", ".cfg")):
                scripts = " ".join(re.findall(r'"(?:pre|post)?test[^"]*": *(.*)', text))
                found = [*_LOADED_FILES.findall(text), *_RUN_BY_A_SCRIPT.findall(scripts)]
                loaded = " ".join(found).replace("<rootDir>", ".")
                named.update(normpath(join(dirname(name), word)) for word in _WORD.findall(loaded))
        return cls(named, {dirname(name) for name in names if name.endswith("/__init__.py")})

    def __contains__(self, name: str) -> bool:
        is_module = name.endswith(".py") and dirname(name) in self.packages
        return (
            is_of_the_tests(name)
            or bool(_RUNNERS_FILE.search(name) or LOCK_FILE.match(name))
            or (bool(MANIFEST.search(name)) and not is_module)
            or name in self.named
            or splitext(name)[0] in self.named
        )


def _modules(text: str) -> Iterator[str]:
    """Yield the paths at which pytest may find the plugins that this text names."""
    for match in _LOADED_MODULES.finditer(text):
        for module in re.findall(r"[\w.]+", match[1] or match[2] or ""):
            for folder in ("", "src/"):
                path = folder + module.replace(".", "/")
                yield from (f"{path}.py", f"{path}/__init__.py")
