"""What is remembered about caps: the warnings given, and the caps raised for one run or day.

A latch records that a warning was given, and at what cap, so that it is not given twice.
"""

from tallow.store.database import Store


def tripped_cap(store: Store, kind: str, subject: object) -> int | None:
    sql = "SELECT cap FROM latches WHERE kind = ? AND subject = ?"
    cap: int | None = store.value(sql, kind, str(subject))
    return cap


def trip(store: Store, kind: str, subject: object, project_id: str, cap_tokens: int) -> bool:
    """Set the latch. Return True to the one caller that found it unset."""
    sql = "INSERT OR IGNORE INTO latches VALUES (?, ?, ?, ?) RETURNING 1"
    return bool(store.change(sql, kind, str(subject), project_id, cap_tokens))


def rearm(store: Store, kind: str, subject: object) -> None:
    store.change("DELETE FROM latches WHERE kind = ? AND subject = ?", kind, str(subject))


def subjects(store: Store, kind: str, project_id: str | None) -> list[str]:
    """Return the subjects of the project's latches of this kind, in the order tripped."""
    sql = "SELECT subject FROM latches WHERE kind = ? AND project_id = ? ORDER BY rowid"
    return [row["subject"] for row in store.rows(sql, kind, project_id)]


def raise_cap(store: Store, subject: str, setting: str, *, instead_of: float, cap: float) -> None:
    sql = "INSERT OR REPLACE INTO raised_caps VALUES (?, ?, ?, ?)"
    store.change(sql, subject, setting, instead_of, cap)


def raised_cap(store: Store, subject: str, setting: str, value: float) -> float:
    """Return the cap that replaces this value of the setting, or else the value.

    A raised cap replaces one value only, so a later edit of the setting wins.
    """
    sql = "SELECT cap FROM raised_caps WHERE scope = ? AND name = ? AND setting = ?"
    cap: float | None = store.value(sql, subject, setting, value)
    return value if cap is None else cap
