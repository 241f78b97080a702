"""The variables that Tallow keeps from the programs that it starts, or sets for them."""

import os
from collections.abc import Mapping

ADDRESSES_VARIABLE = "TALLOW_NOTIFY_URLS"
STAGE_VARIABLE = "TALLOW_STAGE"
"""Is set for the agents that Tallow starts, in which its hooks do nothing."""


def for_a_program(variables: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return these variables, or else this process's, less the one that is only Tallow's."""
    given = os.environ if variables is None else variables
    return {name: value for name, value in given.items() if name != ADDRESSES_VARIABLE}
