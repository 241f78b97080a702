"""The settings of a night. Most keep SkillOpt-Sleep's names."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    StrictBool,
    model_serializer,
    model_validator,
)

from tallow.agents import AgentName
from tallow.config.values import Amount, Count, Table, Text

Backend = Literal["openai", "azure", "anthropic", "handoff", "mock", AgentName]


class Model(Table):
    backend: Backend | None = Field(
        default=None,
        title="Backend",
        description='Where completions come from. "openai" is any Chat Completions server. '
        "Left out, the agent under [agent] answers, with no tools.",
    )
    name: Text | None = Field(
        default=None, title="Model", description="The model, or on Azure the deployment."
    )
    base_url: Text | None = Field(
        default=None,
        title="Base URL",
        description="The API's address, or on Azure the endpoint. Left out, the provider's own.",
    )
    api_key_env: Text | None = Field(
        default=None,
        title="Key variable",
        description="The name of the environment variable that holds the key. Left out, the "
        "provider's usual one.",
    )
    max_output_tokens: Count = Field(
        default=4_096,
        ge=1,
        title="Reply limit",
        description="The most tokens, reasoning included, that an API may spend on one reply.",
    )
    timeout_s: Amount = Field(
        default=300, gt=0, title="Call timeout", description="Seconds to wait for one reply."
    )

    @model_serializer(mode="wrap")
    def _only_what_was_set(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave defaults out, which once stored would stop the optimizer from inheriting."""
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}


class Night(Table):
    tasks: Text | None = Field(
        default=None,
        title="Tasks file",
        description="The tasks to replay. Left out, they are mined from this project's sessions.",
    )
    concurrency: Count = Field(
        default=8, ge=1, le=64, title="Concurrency", description="Model calls in flight at once."
    )
    evolve_skill: StrictBool = Field(
        default=True, title="Edit the skill", description="Propose edits to the skill file."
    )
    evolve_memory: StrictBool = Field(
        default=True, title="Edit the memory", description="Propose edits to the memory file."
    )
    edit_budget: Count = Field(
        default=4, ge=1, title="Edits", description="The most edits to one file in a night."
    )
    max_learned_chars: Count = Field(
        default=4_000,
        title="Learned block size",
        description="Edits may not grow a file's learned rules past this many characters, since "
        "every later session pays to read them. 0 is no limit.",
    )
    preferences: str = Field(
        default="", title="Preferences", description="House rules for the model that writes edits."
    )
    dream_rollouts: Count = Field(
        default=1,
        ge=1,
        le=16,
        title="Rollouts",
        description="Above 1, each training task gets this many attempts, and skill edits come "
        "from what sets the best apart from the worst.",
    )
    recall_k: Count = Field(
        default=0,
        title="Recall",
        description="Also train on this many tasks from earlier nights: those most like tonight's.",
    )
    gate_mode: Literal["on", "off", "greedy", "trials"] = Field(
        default="on",
        title="Gate",
        description='With "off" or "greedy", every edit is staged, whatever it scores. With '
        '"trials", one edit at a time is judged by trials of the real agent, over several nights.',
    )
    gate_metric: Literal["mixed", "hard", "soft"] = Field(
        default="mixed",
        title="Gate metric",
        description='"hard" is the share of tasks passed, and "soft" gives part marks.',
    )
    gate_mixed_weight: Amount = Field(
        default=0.5, le=1, title="Soft weight", description='The soft score\'s share in "mixed".'
    )
    gate_no_regression: StrictBool = Field(
        default=False,
        title="No regression",
        description="Reject edits that lower any validation task's score.",
    )
    val_fraction: Amount = Field(
        default=0.34,
        le=1,
        title="Validation share",
        description="The share of unsplit tasks that the gate scores edits on.",
    )
    test_fraction: Amount = Field(
        default=0,
        le=1,
        title="Test share",
        description="The share of unsplit tasks that is only scored, once, at the end.",
    )
    seed: Count = Field(default=42, title="Seed", description="Changes how tasks are split.")
    target_skill_path: Text | None = Field(
        default=None,
        title="Skill file",
        description="The SKILL.md to edit. Left out, Tallow keeps its own skill in the project.",
    )
    managed_skill_name: Text = Field(
        default="tallow-learned",
        title="Own skill's name",
        description="The name of the skill that Tallow keeps.",
    )
    multi_skill_fanout: StrictBool = Field(
        default=False,
        title="Fan-out",
        description="After the main pass, improve each skill that tasks name in skill_hint.",
    )
    skill_roots: tuple[Text, ...] = Field(
        default=(), title="Skill folders", description="More folders to find those skills in."
    )
    auto_adopt: StrictBool = Field(
        default=False,
        title="Adopt automatically",
        description="Adopt confirmed edits to the memory file and the main skill without asking.",
    )
    lookback_hours: Amount = Field(
        default=72,
        title="First look back",
        description="How far back the first night reads sessions. 0 reads all.",
    )
    max_sessions_per_night: Count = Field(
        default=120, ge=1, title="Sessions", description="The most sessions to mine in a night."
    )
    max_tasks_per_night: Count = Field(
        default=40, ge=1, title="Tasks", description="The most mined tasks to keep in a night."
    )
    llm_mine: StrictBool = Field(
        default=True,
        title="Mine by model",
        description="With false, tasks are mined by heuristics, for free.",
    )
    evidence_log: StrictBool = Field(
        default=True, title="Evidence log", description="Write every exchange to evidence.jsonl."
    )
    evidence_max_chars: Count = Field(
        default=4_000,
        ge=1,
        title="Evidence length",
        description="Each text in evidence.jsonl is cut to this many characters.",
    )
    model: Model = Field(default=Model(), title="Model", description="Attempts the tasks.")
    optimizer: Model = Field(
        default=Model(),
        title="Optimizer",
        description="Mines, judges and writes edits. What is left out comes from [night.model].",
    )

    @model_validator(mode="after")
    def _some_tasks_are_left_to_train_on(self) -> Self:
        if self.val_fraction + self.test_fraction >= 1:
            raise ValueError("val_fraction and test_fraction must add up to less than 1")
        return self
