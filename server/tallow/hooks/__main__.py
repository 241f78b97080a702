"""What an agent's hooks run: `python -m tallow.hooks AGENT`, with the agent's JSON on stdin.

It runs between an agent's requests, so it loads next to nothing unless there is something to say.
When it fails it exits 1, and the command around it lets the agent go on.
"""

import json
import os
import sys

from tallow.hooks import calls
from tallow.hooks.verdict import check
from tallow.system.environment import STAGE_VARIABLE


def main() -> None:
    # All of the input is read first, since an agent reports a closed pipe as a failure.
    agent, given, session_id = sys.argv[1], sys.stdin.buffer.read(), ""
    if os.environ.get(STAGE_VARIABLE):
        return
    try:
        call = json.loads(given)
        session_id = str(call.get("session_id") or "")
        calls.note(agent, session_id)
        cwd, transcript = call.get("cwd") or os.getcwd(), call.get("transcript_path")  # noqa: PTH109
        verdict = check(cwd, agent=agent, session_id=session_id, transcript=transcript or None)
        if verdict.message:
            from tallow.hooks.answers import answer

            sys.stdout.write(answer(agent, call, verdict))
    except Exception as error:
        calls.note(agent, session_id, failure=f"{type(error).__name__}: {error}")
        raise


if __name__ == "__main__":
    main()
    sys.stdout.flush()
    os._exit(0)  # The agent waits for the end, and tidying the modules up takes a while.
