"""A token count that another program reported."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
"""Bounded far above any real request, so that sums of them still fit the store's integers."""
