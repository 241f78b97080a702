from hypothesis import given, settings
from hypothesis import strategies as st

from tallow.agents import records
from tallow.agents.records import Tail


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


def drain(tail, **options):
    return b"".join(iter(lambda: tail.read(**options), b""))


@settings(deadline=None, max_examples=30)
@given(writes=st.lists(st.sampled_from([b"a", b"\n", b"bc\nd", "é".encode(), b"\r\n"])))
def test_however_it_is_written_each_line_is_read_once_and_whole(tmp_path_factory, writes):
    tail = Tail(tmp_path_factory.mktemp("tail") / "log")
    seen = drain(tail)
    for piece in writes:
        append(tail.path, piece)
        seen += drain(tail)
        assert seen[-1:] in (b"", b"\n")
    assert seen + drain(tail, finished=True) == b"".join(writes)


def test_a_line_of_many_blocks_is_kept_and_one_past_the_limit_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 8)
    monkeypatch.setattr(records, "MAX_LINE_BYTES", 50)
    tail = Tail(tmp_path / "log")
    append(tail.path, b"a" * 40 + b"\n" + b"b" * 100)
    assert drain(tail) == b"a" * 40 + b"\n"
    append(tail.path, b"bb\nc\n")
    assert drain(tail) == b"c\n"


def test_a_file_that_shrank_is_read_from_its_start(tmp_path):
    tail = Tail(tmp_path / "log")
    append(tail.path, b"first line\nhalf")
    drain(tail)
    tail.path.write_bytes(b"new\n")
    assert drain(tail) == b"new\n"
