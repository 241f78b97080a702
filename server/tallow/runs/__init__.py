"""Start, own, stop and resume a run."""
