"""One agent session under the guard, metered."""
