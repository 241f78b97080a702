"""The queries for GitHub's GraphQL API, and the shapes of their answers."""

from collections.abc import Collection
from datetime import datetime
from typing import Generic, TypeVar

import msgspec

# A label's issues are without its pull requests. `bodyText` is the rendered page as text, and so
# lacks all that Markdown hides: comments, unused link definitions, titles of links and the like.
ISSUES_QUERY = """
query Issues($owner: String!, $name: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    label(name: $label) {
      id
      issues(states: OPEN, first: 25, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) {
        totalCount
        pageInfo { hasNextPage endCursor }
        nodes {
          number title bodyText lastEditedAt
          edits: userContentEdits(first: 100) {
            pageInfo { isCut: hasNextPage }
            nodes { at: editedAt actor: editor { ...who } }
          }
          labellings: timelineItems(itemTypes: [LABELED_EVENT], last: 100) {
            pageInfo { isCut: hasPreviousPage }
            nodes { ... on LabeledEvent { at: createdAt actor { ...who } label { id } } }
          }
          renamings: timelineItems(itemTypes: [RENAMED_TITLE_EVENT], last: 100) {
            pageInfo { isCut: hasPreviousPage }
            nodes { ... on RenamedTitleEvent { at: createdAt actor { ...who } } }
          }
          reopenings: timelineItems(itemTypes: [REOPENED_EVENT], last: 100) {
            pageInfo { isCut: hasPreviousPage }
            nodes { ... on ReopenedEvent { at: createdAt actor { ...who } } }
          }
          transfers: timelineItems(itemTypes: [TRANSFERRED_EVENT], last: 1) {
            pageInfo { isCut: hasPreviousPage }
            nodes { ... on TransferredEvent { at: createdAt actor { ...who } } }
          }
        }
      }
    }
  }
}
fragment who on Actor { login kind: __typename }
"""
Shape = TypeVar("Shape")


def access_query(variables: Collection[str]) -> str:
    declared = "".join(f", ${each}: String!" for each in variables)
    fields = " ".join(
        f"{each}: collaborators(login: ${each}, first: 1) {{ ...access }}" for each in variables
    )
    return (
        f"query Access($owner: String!, $name: String!{declared}) "
        f"{{ repository(owner: $owner, name: $name) {{ {fields} }} }} "
        "fragment access on RepositoryCollaboratorConnection "
        "{ edges { permission node { login } } }"
    )


class _Reply(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Actor(_Reply, frozen=True):
    login: str
    kind: str
    """It is `User` for a person. An app may have the same login as one."""


class _Id(_Reply, frozen=True):
    id: str


class Event(_Reply, frozen=True):
    at: datetime
    actor: Actor | None
    """None if the account has been deleted."""
    label: _Id | None = None


class _Cut(_Reply, frozen=True):
    is_cut: bool


class Events(_Reply, frozen=True):
    page_info: _Cut
    nodes: tuple[Event, ...]


class Issue(_Reply, frozen=True):
    number: int
    title: str
    body_text: str
    last_edited_at: datetime | None
    edits: Events | None
    labellings: Events
    renamings: Events
    reopenings: Events
    transfers: Events


class _Cursor(_Reply, frozen=True):
    has_next_page: bool
    end_cursor: str | None


class _Page(_Reply, frozen=True):
    total_count: int
    page_info: _Cursor
    nodes: tuple[Issue, ...]


class _Label(_Id, frozen=True):
    issues: _Page


class Labelled(_Reply, frozen=True):
    label: _Label | None


class _Person(_Reply, frozen=True):
    login: str


class _Access(_Reply, frozen=True):
    permission: str
    node: _Person


class Collaborators(_Reply, frozen=True):
    edges: tuple[_Access, ...]


class _Data(msgspec.Struct, Generic[Shape]):
    repository: Shape


class Answer(msgspec.Struct, Generic[Shape]):
    data: _Data[Shape]


class Address(_Reply, frozen=True):
    url: str
