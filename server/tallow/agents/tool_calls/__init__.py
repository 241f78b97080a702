"""The tool calls that an agent has finished, read from its logs, and whether each failed."""
