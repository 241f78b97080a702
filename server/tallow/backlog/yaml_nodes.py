"""Look into YAML nodes of any shape. Values stay as written: 010 is not 8."""

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode


def pairs(node: Node | None) -> list[tuple[Node, Node]]:
    return list(node.value) if isinstance(node, MappingNode) else []


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def member(node: Node | None, *names: str) -> Node | None:
    return next((value for key, value in pairs(node) if name_of(key) in names), None)


def text_of(node: Node | None) -> str:
    return str(node.value).strip() if isinstance(node, ScalarNode) else ""


def name_of(node: Node | None) -> str:
    return text_of(node).lower()


def texts_of(node: Node | None) -> tuple[str, ...]:
    """A list, or one value with commas in it."""
    texts = map(text_of, items(node)) if items(node) else text_of(node).split(",")
    return tuple(text.strip() for text in texts if text.strip())
