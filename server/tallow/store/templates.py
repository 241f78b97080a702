"""The prompt templates that a run obeys, as they were at its last start or resume."""

from collections.abc import Mapping

from tallow.store.database import Store


def of_run(store: Store, run_id: str) -> dict[str, str]:
    """Return each template's text by its stage."""
    rows = store.rows("SELECT stage, text FROM templates WHERE run_id = ?", run_id)
    return {row["stage"]: row["text"] for row in rows}


def replace(store: Store, run_id: str, texts: Mapping[str, str]) -> None:
    with store.write():
        store.change("DELETE FROM templates WHERE run_id = ?", run_id)
        for stage, text in texts.items():
            store.insert("templates", {"run_id": run_id, "stage": stage, "text": text})
