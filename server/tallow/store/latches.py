"""A latch remembers that a warning was given, and at what cap."""

from tallow.store.database import Store


def tripped_cap(store: Store, kind: str, subject: object) -> int | None:
    sql = "SELECT cap FROM latches WHERE kind = ? AND subject = ?"
    cap: int | None = store.value(sql, kind, str(subject))
    return cap


def trip(store: Store, kind: str, subject: object, project_id: str, cap_tokens: int) -> bool:
    """True for the one caller that tripped it."""
    sql = "INSERT OR IGNORE INTO latches VALUES (?, ?, ?, ?) RETURNING 1"
    return bool(store.change(sql, kind, str(subject), project_id, cap_tokens))


def rearm(store: Store, kind: str, subject: object) -> None:
    store.change("DELETE FROM latches WHERE kind = ? AND subject = ?", kind, str(subject))


def subjects(store: Store, kind: str, project_id: str | None) -> list[str]:
    """In the order tripped."""
    sql = "SELECT subject FROM latches WHERE kind = ? AND project_id = ? ORDER BY rowid"
    return [row["subject"] for row in store.rows(sql, kind, project_id)]
