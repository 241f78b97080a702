"""The night: replay tasks, propose edits, gate them, and stage them."""
