"""Keep the variable that holds the user's addresses from the programs that Tallow starts."""

import os
from collections.abc import Mapping

ADDRESSES_VARIABLE = "TALLOW_NOTIFY_URLS"


def for_a_program(variables: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return these variables, or else this process's, less the one that is only Tallow's."""
    given = os.environ if variables is None else variables
    return {name: value for name, value in given.items() if name != ADDRESSES_VARIABLE}
