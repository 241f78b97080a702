"""Print the flags of the last 100 commits: `python -m tests.support.flag_history FOLDER`."""

import sys
from pathlib import Path

from tallow.stories.flags.find import inspect_change
from tallow.system.git import Git


def main(folder, tip="HEAD"):
    git, flagged = Git(Path(folder)), 0
    commits = git.run("log", "--no-merges", "--max-count=100", "--format=%h %s", tip).splitlines()
    for line in commits:
        commit = line.split()[0]
        if flags := inspect_change(git, f"{commit}^", commit, verify=["true"]).flags:
            flagged += 1
            print(line, *(f"    {flag.kind}: {flag.message}" for flag in flags), sep="\n")
    print(f"{flagged} of {len(commits)} commits are flagged.")


if __name__ == "__main__":
    main(*sys.argv[1:])
