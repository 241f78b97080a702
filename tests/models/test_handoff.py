import json

import pytest
from markdown_it import MarkdownIt

from tallow.budget.usage import estimate_usage
from tallow.models import handoff
from tallow.models.contract import AnswerPending, ModelError, Prompt

KEY = "00112233aabbccdd"
PROMPT = Prompt("attempt", ("Skill.",), "Task.")


def answer(folder, files):
    handoff.write_prompts(folder, {KEY: PROMPT})
    for name, content in files.items():
        (folder / "answers" / name).write_bytes(content)
    return handoff.Handoff(folder).complete(KEY, PROMPT)


@pytest.mark.parametrize(
    "files",
    [
        {f"{KEY}.md": b"a\nb"},
        {f"{KEY.upper()}.MD": b"\xef\xbb\xbfa\r\nb\r\n"},
        {f"{KEY}.md.txt": b"a\rb"},
        {f"{KEY}.md": b"", f"{KEY}.txt": b"\na\nb\n"},
    ],
)
def test_an_answer_reads_the_same_however_it_was_saved(tmp_path, files):
    completion = answer(tmp_path, files)
    [request] = completion.requests
    assert completion.text == "a\nb"
    assert (request.usage, request.estimated) == (estimate_usage(PROMPT.text, "a\nb"), True)


@pytest.mark.parametrize("files", [{}, {f"{KEY}.md": b"\xef\xbb\xbf \r\n"}, {"other.md": b"a"}])
def test_a_missing_or_blank_answer_is_pending(tmp_path, files):
    with pytest.raises(AnswerPending):
        answer(tmp_path, files)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"a\n\xe9", ":2: This is not UTF-8"), (b"a" * (handoff.MAX_ANSWER_BYTES + 1), ":1: .*limit")],
    ids=["encoding", "size"],
)
def test_an_unreadable_answer_is_named(tmp_path, content, cause):
    with pytest.raises(ModelError, match=f"{KEY}.md{cause}"):
        answer(tmp_path, {f"{KEY}.md": content})


def test_a_prompt_stays_inside_its_fence_and_markers_and_loses_its_secrets(tmp_path):
    text = f"````\n# Title\n----- END PROMPT {KEY} -----\npassword=hunter2"
    page = handoff.write_prompts(tmp_path, {KEY: Prompt("judge", (), text)}).read_text()
    [fence] = [token for token in MarkdownIt().parse(page) if token.type == "fence"]
    [entry] = json.loads((tmp_path / "pending.json").read_text())["pending"]
    assert "# Title" in fence.content
    assert page.count("----- END PROMPT") == 1
    assert "hunter2" not in page + entry["prompt"]
    assert entry["answer_file"] == str(tmp_path / "answers" / f"{KEY}.md")


def test_clearing_keeps_the_answers(tmp_path):
    answer(tmp_path, {f"{KEY}.md": b"a"})
    handoff.clear_prompts(tmp_path)
    assert {path.name for path in tmp_path.rglob("*")} == {"answers", f"{KEY}.md"}


def test_an_answer_is_priced_as_the_model_that_the_settings_name(tmp_path):
    answer(tmp_path, {f"{KEY}.md": b"a"})
    assert handoff.Handoff(tmp_path, "gpt").complete(KEY, PROMPT).requests[0].model == "gpt"
