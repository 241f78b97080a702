"""What a run asks a person about a story or an entry of deferred work."""

from dataclasses import dataclass

from tallow.store.database import Store


@dataclass(frozen=True)
class Question:
    run_id: str
    key: str
    text: str
    answer: str | None


def ask(store: Store, run_id: str, key: str, text: str) -> None:
    store.change("INSERT OR REPLACE INTO questions VALUES (?, ?, ?, NULL)", run_id, key, text)


def answer(store: Store, question: Question, text: str) -> None:
    store.update("questions", {"run_id": question.run_id, "key": question.key}, answer=text)


def drop(store: Store, run_id: str, key: str) -> None:
    store.change("DELETE FROM questions WHERE run_id = ? AND key = ?", run_id, key)


def of_run(store: Store, run_id: str) -> list[Question]:
    rows = store.rows("SELECT * FROM questions WHERE run_id = ? ORDER BY rowid", run_id)
    return [Question(**row) for row in rows]
