"""A small model of an install of BMAD, whose dev skill reads and writes where the real one does."""

ARTIFACTS = "_bmad-output/implementation-artifacts"
BOARD = f"{ARTIFACTS}/sprint-status.yaml"
SPEC = f"{ARTIFACTS}/spec-1-1-thing.md"
CONTEXT = f"{ARTIFACTS}/epic-1-context.md"
FOLDERS = ("_bmad", "_bmad-output", ".claude", ".agents")
_SKILL = "---\nname: bmad-build-auto\ndescription: Build a story.\n---\nuv run the renderer.\n"
_FILES = {
    "_bmad/config.toml": '[core]\noutput_folder = "_bmad-output"\n',
    "_bmad/custom/.gitignore": "*.user.toml\n",
    "_bmad/custom/config.user.toml": "",
    "_bmad/render/.gitignore": "*\n!.gitignore\n",
    "_bmad/scripts/render.sh": "mkdir -p _bmad/render/it\ncat $1/step.md > _bmad/render/it/step.md",
    "_bmad-output/planning-artifacts/epics [1].md": "The plan.\n",
    BOARD: "development_status:\n  epic-1: in-progress\n  1-1-thing: ready-for-dev\n",
    **{
        f"{folder}/skills/bmad-build-auto/{name}": text
        for folder in (".claude", ".agents")
        for name, text in {"SKILL.md": _SKILL, "step.md": "The step.\n"}.items()
    },
}
STEPS = " && ".join(
    (
        "test -e _bmad/custom/config.user.toml",
        "sh _bmad/scripts/render.sh .claude/skills/bmad-build-auto",
        f"cat _bmad-output/planning-artifacts/epics* > {CONTEXT}",
        "cp _bmad/render/it/step.md thing.txt",
        f"printf -- '---\\nstatus: done\\n---\\n' > {SPEC}",
    )
)
"""What an agent does with its shell when it follows the skill."""


def install_bmad(project, kept):
    """`kept` is "ignored", "untracked" or "tracked"."""
    for name, text in _FILES.items():
        project.write(name, text)
    if kept == "ignored":
        project.commit({".gitignore": "".join(f"{folder}/\n" for folder in FOLDERS)})
    elif kept == "tracked":
        project.git("add", *FOLDERS)
        project.git("commit", "-qm", "Add BMAD")
