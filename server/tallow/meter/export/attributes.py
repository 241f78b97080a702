"""All that an export says besides its numbers. Nothing here may pass on a title or a path."""

import re
from pathlib import Path

from tallow.budget.usage import ModelUsage
from tallow.store.exports import ChangedSession

_UNKNOWN = "unknown"
_NO_PROJECT = "other"
_NAME = re.compile(r"[\w.:@/+\[\]-]{1,100}", re.ASCII)
# A key that was made from a title is in lower case. A sprint's key has its title after its number.
_STORY_ID = re.compile(
    r"[A-Z]{1,10}-?[A-Z]?\d{1,6}(?:[.-]\d{1,3})*[a-z]?$|\d{1,6}$"
    r"|\d{1,3}[.-]\d{1,3}[a-z]?(?:\.\d{1,3})*(?=-|$)",
    re.ASCII,
)
# The conventions' names for what agents call their providers.
_PROVIDERS = {
    "amazon-bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google": "gcp.gemini",
    "google-vertex": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "moonshotai": "moonshot_ai",
    "xai": "x_ai",
}
_MAKERS = {r"claude-": "anthropic", r"gpt-|^o\d|^codex-": "openai", r"gemini-": "gcp.gen_ai"}


def of_session(session: ChangedSession, repository: Path) -> dict[str, str]:
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.token.modality": _UNKNOWN,
        "tallow.agent": _name(session.agent),
        "tallow.project": _project(repository, is_known=bool(session.run_id)),
        "tallow.started_by": "tallow" if session.run_id else "user",
    }
    if session.story_key:
        story_id = _STORY_ID.match(session.story_key)
        attributes["tallow.story"] = story_id[0] if story_id else f"story-{session.story_id}"
    return attributes


def of_model(used: ModelUsage) -> dict[str, str]:
    # A local model may go by its file's path, and a cloud's by a name that holds the account.
    is_path = used.model.startswith(("/", "~", "arn:")) or used.model.count("/") > 2
    model = _name(used.model.rpartition("/")[2] if is_path else used.model)
    makers = (name for pattern, name in _MAKERS.items() if re.search(pattern, model))
    provider = used.terms.provider.lower() or next(makers, "")
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider) or _name(provider),
        "gen_ai.request.model": model,
    }


def _project(folder: Path, *, is_known: bool) -> str:
    """Return a repository's own name. Any other folder's may be a person's or a document's."""
    if not folder.is_absolute() or folder in (Path.home(), Path.home().resolve()):
        return _NO_PROJECT
    try:
        is_repository = is_known or (folder / ".git").exists() or (folder / "HEAD").is_file()
    except OSError:
        is_repository = False
    return folder.name if is_repository and folder.name else _NO_PROJECT


def _name(text: str) -> str:
    return text if _NAME.fullmatch(text) else _UNKNOWN
