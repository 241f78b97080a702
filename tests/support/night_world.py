"""A learnable world for nights: a Chat Completions server on 127.0.0.1 that keeps a bill.

    with NightWorld(latency_s=0.2) as world:
        write_project(folder)        # a 16 KB CLAUDE.md and tasks.json with 40 tasks
        ...                          # run a night against world.url
        world.bill                   # one row a request: the truth to compare with

It depends on no prompt wording. The model named "optimizer" proposes one rule a call; any other
model attempts a task. A task names its family as [fam:a] or [fam:b], and an attempt is right only
when that family's rule is somewhere in the prompt. With `chance=(without, with_rule)` attempts are
right at random with those odds instead. A token is four characters. The prefix cache serves the
longest prefix shared with a finished request, from 1,024 tokens up, in steps of 128.
"""

import contextlib
import json
import random
import re
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

RULES = {
    "a": "End every release note with the word SHIPPED.",
    "b": "End every incident summary with the word RESOLVED.",
}
WORDS = {"a": "SHIPPED", "b": "RESOLVED"}
PROSE = "The change is small, it is covered by tests, and it needs no migration. " * 8
CACHE_BLOCK_TOKENS = 128


def tokens(text: str) -> int:
    return -(-len(text) // 4)


def shared_blocks(one: str, other: str) -> int:
    """By the block, since a letter at a time would be most of what a large night takes."""
    size = 4 * CACHE_BLOCK_TOKENS
    whole = min(len(one), len(other)) // size
    blocks = (slice(n * size, (n + 1) * size) for n in range(whole))
    return next((n for n, block in enumerate(blocks) if one[block] != other[block]), whole)


def write_project(folder: Path, *, train: int = 24, val: int = 16, test: int = 0) -> None:
    memory = "# Project notes\n\n"
    while len(memory) < 16_384:
        memory += (
            f"- Module {len(memory)} keeps its tests beside the code; run them before a commit.\n"
        )
    (folder / "CLAUDE.md").write_text(memory)
    splits = ["train"] * train + ["val"] * val + ["test"] * test
    tasks = [
        {
            "id": f"t{number}",
            "project": "world",
            "split": split,
            "intent": f"Write up ticket {number} [fam:{'ab'[number % 2]}] for the team.",
            "reference_kind": "rule",
            "judge": {
                "kind": "rule",
                "checks": [{"op": "contains", "arg": WORDS["ab"[number % 2]]}],
            },
        }
        for number, split in enumerate(splits)
    ]
    document = {"format": "skillopt_sleep.tasks.v1", "reviewed": True, "tasks": tasks}
    (folder / "tasks.json").write_text(json.dumps(document, indent=1))


def text_of(message: Json) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class NightWorld(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(
        self,
        latency_s: float = 0,
        chance: tuple[float, float] = (0, 1),
        seed: int = 0,
        status: Callable[[int], int] = lambda request_number: 200,
    ) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.latency_s, self.chance, self.status = latency_s, chance, status
        self.random, self.lock = random.Random(seed), threading.Lock()
        self.bill: list[Json] = []
        self.prompts: list[str] = []
        self.requests = 0

    @property
    def billed_tokens(self) -> int:
        return sum(row["prompt"] + row["completion"] for row in self.bill)

    def reply(self, model: str, prompt: str) -> str:
        if model == "optimizer":
            seen = {row["key"] for row in self.bill if row["model"] == model} - {hash(prompt)}
            rule = RULES["ab"[len(seen) % 2]]
            return json.dumps(
                {"edits": [{"op": "add", "content": rule, "rationale": "It was missing."}]}
            )
        ticket = re.search(r"ticket (\d+) \[fam:(\w)\]", prompt)
        number, family = ticket.groups() if ticket else ("0", "a")
        right = self.random.random() < self.chance[RULES[family] in prompt]
        return f"Ticket {number}. {PROSE}{WORDS[family] if right else 'Done.'}"

    def cached_tokens(self, prompt: str) -> int:
        earlier = self.prompts[-1:] + self.prompts[-200:-1:8]
        blocks = max((shared_blocks(prompt, other) for other in earlier), default=0)
        return blocks * CACHE_BLOCK_TOKENS if blocks >= 8 else 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *args: object) -> None:
        """Clients that are killed on purpose reset their connections."""


class Handler(BaseHTTPRequestHandler):
    server: "NightWorld"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        world = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "".join(map(text_of, body["messages"]))
        with world.lock:
            world.requests += 1
            number = world.requests
            text, cached = world.reply(body["model"], prompt), world.cached_tokens(prompt)
        if (status := world.status(number)) != 200:
            self.send(status, {"error": {"message": f"scripted {status}"}})
            return
        whole = text
        if limit := body.get("max_completion_tokens") or body.get("max_tokens"):
            text = text[: limit * 4]
        time.sleep(world.latency_s)
        row = {"prompt": tokens(prompt), "completion": tokens(text), "cached": cached}
        with world.lock:
            world.prompts.append(prompt)
            world.bill.append(
                {"model": body["model"], "key": hash(prompt), "ts": time.time(), **row}
            )
        usage = {
            "prompt_tokens": row["prompt"],
            "completion_tokens": row["completion"],
            "total_tokens": row["prompt"] + row["completion"],
            "prompt_tokens_details": {"cached_tokens": cached},
        }
        message = {"role": "assistant", "content": text}
        choice = {
            "index": 0,
            "finish_reason": "stop" if text == whole else "length",
            "message": message,
        }
        head = {
            "id": f"chatcmpl-{world.server_port}-{number}",
            "object": "chat.completion",
            "created": 0,
        }
        self.send(200, {**head, "model": body["model"], "choices": [choice], "usage": usage})

    def send(self, status: int, document: Json) -> None:
        data = json.dumps(document).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
