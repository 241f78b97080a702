"""A night's paid replies, and the tokens held for its calls in flight."""

from tallow.store.database import Store


def reply(store: Store, run_id: str, call_key: str) -> str | None:
    sql = "SELECT text FROM replies WHERE run_id = ? AND call_key = ?"
    text: str | None = store.value(sql, run_id, call_key)
    return text


def save_reply(
    store: Store, run_id: str, call_key: str, *, step: str, task_id: str, sample: int, text: str
) -> None:
    sql = "INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?)"
    store.change(sql, run_id, call_key, step, task_id, sample, text)


def forget_replies(store: Store, run_id: str) -> None:
    store.change("DELETE FROM replies WHERE run_id = ?", run_id)


def hold(store: Store, run_id: str, hold_id: str, tokens: int) -> None:
    store.insert("holds", {"id": hold_id, "run_id": run_id, "tokens": tokens})


def release(store: Store, hold_id: str) -> None:
    store.change("DELETE FROM holds WHERE id = ?", hold_id)


def held_tokens(store: Store, run_id: str) -> int:
    """A hold that was never released stands for a call that may have been billed unseen."""
    return int(store.value("SELECT coalesce(sum(tokens), 0) FROM holds WHERE run_id = ?", run_id))
