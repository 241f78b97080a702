"""A repository's issues, and GitHub's answers about them. `Forge` serves them to the real `gh`."""

from datetime import UTC, datetime, timedelta

LABEL = "tallow"
PERMISSIONS = {"owner": "ADMIN", "writer": "WRITE", "triager": "TRIAGE", "reader": "READ"}
_PAGE, _EVENTS = 25, 100
_LISTS = "edits", "labellings", "renamings", "reopenings", "transfers"


class Issue:
    """Each thing happens an hour after the last, unless `seconds_later` says otherwise.

    Whoever does it is a login, which ends in [bot] for an app, or None for a deleted account.
    """

    def __init__(self, number, title, body):
        self.number, self.title, self.body = number, title, body
        self.labels, self.is_open, self.last_edited_at = set(), True, None
        self.events = {name: [] for name in _LISTS}
        self._now = datetime(2026, 1, 1, tzinfo=UTC)

    def label(self, by="owner", name=LABEL, **when):
        self.labels.add(name)
        return self._add("labellings", by, {"label": {"id": f"id of {name}"}}, **when)

    def edit(self, by, body="Edited.", **when):
        """GitHub's history begins with the original, and keeps the latest 99 edits beside it."""
        if not (edits := self.events["edits"]):
            edits.append({"at": "2026-01-01T00:00:00Z", "actor": {"login": "a", "kind": "User"}})
        self._add("edits", by, {}, **when)
        del edits[1 : -(_EVENTS - 1)]
        self.body, self.last_edited_at = body, edits[-1]["at"]
        return self

    def rename(self, by, title="Renamed", **when):
        self.title = title
        return self._add("renamings", by, {}, **when)

    def reopen(self, by):
        self.is_open = True
        return self._add("reopenings", by, {})

    def transfer(self, by="owner"):
        """The issue arrives from another repository, with the labels whose names match."""
        return self._add("transfers", by, {})

    def node(self):
        lists = {
            name: {"pageInfo": {"isCut": len(events) > _EVENTS}, "nodes": events[-_EVENTS:]}
            for name, events in self.events.items()
        }
        lists["edits"]["nodes"].reverse()
        words = {"title": self.title, "bodyText": self.body}
        return {"number": self.number, "lastEditedAt": self.last_edited_at, **words, **lists}

    def _add(self, name, by, more, seconds_later=3600):
        self._now += timedelta(seconds=seconds_later)
        login = by and by.removesuffix("[bot]")
        actor = by and {"login": login, "kind": "User" if login == by else "Bot"}
        self.events[name].append({"at": f"{self._now:%Y-%m-%dT%H:%M:%SZ}", "actor": actor, **more})
        return self


class Issues(dict):
    """By number."""

    def __init__(self):
        self.asked = 0
        self.before_answering = lambda: None

    def add(self, title="A thing", body="Do it."):
        number = len(self) + 1
        self[number] = Issue(number, title, body)
        return self[number]

    def answer(self, query, variables):
        """Return the `data` of one of Tallow's queries, or None for any other."""
        if "query Access" in query:
            people = {k: v for k, v in variables.items() if k not in ("owner", "name")}
            return {"repository": {name: _access(login) for name, login in people.items()}}
        if "query Issues" not in query:
            return None
        self.asked += 1
        self.before_answering()
        if variables["label"] != LABEL:
            return {"repository": {"label": None}}
        found = [each for each in self.values() if each.is_open and LABEL in each.labels]
        end = int(variables.get("after", 0)) + _PAGE
        page = {
            "totalCount": len(found),
            "pageInfo": {"hasNextPage": end < len(found), "endCursor": str(end)},
            "nodes": [each.node() for each in found[end - _PAGE : end]],
        }
        return {"repository": {"label": {"id": f"id of {LABEL}", "issues": page}}}


def _access(login):
    edge = {"permission": PERMISSIONS.get(login), "node": {"login": login}}
    return {"edges": [edge] if edge["permission"] else []}
