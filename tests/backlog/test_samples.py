import json
import re
from pathlib import Path

import pytest

from tallow.backlog.files import mark_done, parse_backlog, read_backlog, restore_status
from tallow.backlog.model import Status

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
STATUS = re.compile(
    r"(?<=: )(?:done|open|backlog|review|drafted|in-progress|ready-for-\w+|blocked|true|false)\b"
    r"|\[[xX]\]"
)
WAYS_TO_SAVE = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "tabs": lambda text: text.replace("  ", "\t"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "capitals": lambda text: STATUS.sub(lambda word: word[0].swapcase(), text),
    "title case": lambda text: STATUS.sub(lambda word: word[0].title(), text),
    "spaces around": lambda text: STATUS.sub(r"  \g<0>  ", text),
}


@pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
@pytest.mark.parametrize("name", EXPECTED)
def test_a_sample_reads_the_same_however_it_was_saved(name, save):
    backlog = parse_backlog(Path(name), save((SAMPLES / name).read_text()))
    assert [[story.key, story.line, story.status] for story in backlog.stories] == EXPECTED[name]
    assert all(story.startable for story in backlog.stories)
    assert all(problem.severity == "warning" for problem in backlog.problems)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_story_of_a_sample_can_be_marked_and_restored(name, tmp_path):
    path = tmp_path / name
    original = (SAMPLES / name).read_bytes()
    path.write_bytes(original)
    for story in read_backlog(path).stories:
        mark_done(path, story.key)
        expected = Status.SKIPPED if story.status is Status.SKIPPED else Status.DONE
        assert read_backlog(path).find(story.key).status is expected
        restore_status(path, story.key, story.written_status)
        assert path.read_bytes() == original
