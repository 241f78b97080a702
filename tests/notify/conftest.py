import pytest

from tests.support.receiver import CommandReceiver, Receiver


@pytest.fixture
def phone():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def script(tmp_path):
    return CommandReceiver(tmp_path / "heard.jsonl")
