"""The one optional object that each command takes."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from tallow.system.errors import RefusedError


class Argument(BaseModel):
    # A misspelt "story" must not run the whole backlog, or raise every story's cap.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class StoriesArgument(Argument):
    story: str | None = None
    epic: str | None = None
    max_stories: PositiveInt | None = None


class RunArgument(Argument):
    run: str | None = None


class SweepArgument(Argument):
    max_bundles: PositiveInt | None = None


class AnswerArgument(Argument):
    story: str | None = None
    text: str | None = None


class StoryArgument(RunArgument):
    story: str | None = None


class SessionArgument(StoryArgument):
    session: str | None = None


class TextArgument(SessionArgument):
    kind: Literal["log", "diff"]


class NightArgument(Argument):
    tasks: str | None = None
    dry_run: bool = False


class ResumeArgument(RunArgument):
    budget: int | None = Field(default=None, ge=0, strict=True)


class ProposalArgument(RunArgument):
    skills: list[str] | None = Field(default=None, min_length=1)


class RaiseArgument(RunArgument):
    limit: str
    tokens: Any = None
    """Checked by the rules of the setting that `limit` names."""
    story: str | None = None


Parsed = TypeVar("Parsed", bound=Argument)


def parse_argument(shape: type[Parsed], arguments: Sequence[object]) -> Parsed:
    given = [argument for argument in arguments if argument is not None] or [{}]
    if len(given) > 1 or not isinstance(given[0], dict):
        members = ", ".join(shape.model_fields) or "nothing in it"
        raise RefusedError(f"This command takes one object, with {members}.")
    try:
        return shape.model_validate(given[0])
    except ValidationError as error:
        mistakes = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        raise RefusedError(f"The command's argument cannot be used. {mistakes}.") from error
