"""Caps that a person set for one run or one day only."""

from tallow.store.database import Store


def set_cap(store: Store, scope: str, limit: str, *, setting: float, cap: float) -> None:
    store.change(
        "INSERT OR REPLACE INTO raised_caps VALUES (?, ?, ?, ?)", scope, limit, setting, cap
    )


def cap_for(store: Store, scope: str, limit: str, setting: int) -> int:
    """It stands in for one value of the setting, so a later edit of the setting wins."""
    sql = "SELECT cap FROM raised_caps WHERE scope = ? AND name = ? AND setting = ?"
    cap: int | None = store.value(sql, scope, limit, setting)
    return setting if cap is None else cap
