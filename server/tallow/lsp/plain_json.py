"""Long answers that skip lsprotocol's types, which cost more than working the answers out."""

from typing import Any

from pygls.protocol import default_converter


class PlainJson(list[dict[str, object]]):
    """A result that is already in the protocol's own shape."""


def new_converter() -> Any:
    converter = default_converter()  # type: ignore[no-untyped-call]
    converter.register_unstructure_hook(PlainJson, lambda items: items)
    return converter
