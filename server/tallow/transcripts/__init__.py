"""Read each agent's own logs, incrementally."""
