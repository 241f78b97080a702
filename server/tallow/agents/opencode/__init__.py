"""OpenCode."""

from tallow.agents import Profile


class _OpenCode(Profile):
    name = "opencode"
    title = "OpenCode"
    npm_package = "opencode-ai"
    tried_versions = ("1.19.5",)
    reply_pattern = rb'"type": ?"step-finish"'
    has_hooks = True
    key_advice = "Check the provider's key, or run `opencode auth login`."
    project_files = (".opencode", "opencode.json", "opencode.jsonc")
    skill_folder = ".opencode/skills"
    reports_cost = True
    location_variables = ("OPENCODE_DB",)


PROFILE = _OpenCode()
