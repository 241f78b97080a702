"""What differs between two sets of settings, in words."""

from tallow.config.models import Settings
from tallow.config.schema import format_value, setting_values


def describe_changes(old: Settings, new: Settings) -> list[str]:
    """A line a changed setting, such as `limits.max_dev_attempts: 2 -> 3`."""
    before, after = dict(setting_values(old)), dict(setting_values(new))
    return [
        f"{name}: {format_value(before.get(name))} -> {format_value(after.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
