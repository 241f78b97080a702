"""Writing an agent's log by hand."""

import json


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(lines(*records))
