"""A real, headless Neovim, set up with the snippet in docs/other-editors.md."""

import json
import os
import re
import subprocess
from pathlib import Path

from tests.support.crontab import stand_in_crontab
from tests.support.project import COMMAND_SECONDS, TALLOW

PAGE = Path(__file__).parents[2] / "docs" / "other-editors.md"
ROW = "- [ ] T001 Light the café's 🕯"

USER = """
local seen, buffer = {}, vim.api.nvim_get_current_buf()
local function wait(what, condition)
  assert(vim.wait(120000, condition, 20), "Waited in vain for " .. what)
end
local function drawn(text)
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buffer, -1, 0, -1, { details = true })) do
    if vim.inspect(mark[4]):find(text, 1, true) then return true end
  end
end
local function lens(title)
  return vim.iter(vim.lsp.codelens.get({ bufnr = buffer })):find(function(each)
    return each.lens.command.title == title
  end)
end
local function hint(text)
  local found = vim.lsp.inlay_hint.get({ bufnr = buffer })[1]
  return found and found.inlay_hint.label:find(text, 1, true) and found.inlay_hint
end
vim.ui.select = function(items, options, choose)
  if options.kind == "codeaction" then return choose(items[1], 1) end
  seen.asked = seen.asked or options.prompt
  for number, item in ipairs(items) do
    if item.title == "Night" or item.title == "Use 03:17" then choose(item, number) end
  end
end
local function scheduled(time)
  local lines = vim.fn.filereadable(vim.env.TABLE) == 1 and vim.fn.readfile(vim.env.TABLE) or {}
  return lines[1] and vim.startswith(lines[1], time)
end

wait("the lens", function() return lens("Run") end)
vim.cmd("normal 3Ggrx")
wait("the warning", function() return seen.asked and drawn("1,200 of 1,000") end)

vim.cmd("normal ggO")
wait("the warning to move", function()
  local found = hint("1.2k / 1k")
  return found and found.position.line == 3 and vim.diagnostic.get(buffer)[1].lnum == 3
end)
seen.hint_column = hint("1.2k / 1k").position.character

vim.cmd("normal 4GK")
wait("the hover", function() return #vim.api.nvim_list_wins() == 2 end)
seen.hover = vim.fn.getbufline(vim.fn.winbufnr(vim.api.nvim_list_wins()[2]), 1, "$")

vim.cmd("normal gra")
wait("it to clear", function() return #vim.diagnostic.get(buffer) == 0 and hint("2.4k") end)
seen.statusline = vim.api.nvim_eval_statusline(vim.o.statusline, {}).str

vim.cmd("Tallow stop")
wait("the run to stop", function() return lens("Resume") end)

vim.cmd("Tallow schedule")
wait("the job", function() return scheduled("17 3 ") end)
vim.cmd('Tallow schedule {"job": "night", "at": "4:05"}')
wait("its new time", function() return scheduled("5 4 ") end)
vim.fn.writefile({ vim.json.encode(seen) }, vim.env.SEEN)
"""


def test_from_a_lens_to_a_warning_to_its_quick_fix(project, tmp_path):
    project.commit({"tasks.md": f"# Tasks\n\n{ROW}\n"})
    project.configure(limits={"max_tokens_per_story": 1000})
    project.script(develop=[[{"spend": 1200, "wait_for": "never"}]])
    [snippet] = re.findall(r"```lua\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    init, user, seen_file = (tmp_path / name for name in ("init.lua", "user.lua", "seen.json"))
    init.write_text(snippet)
    user.write_text(USER)

    nvim = os.environ.get("NEOVIM") or "nvim"
    path = os.pathsep.join(
        map(str, [Path(TALLOW).parent, project.agent_folder, os.environ["PATH"]])
    )
    table = stand_in_crontab(project.agent_folder)
    done = subprocess.run(
        [nvim, "--headless", "-u", init, "tasks.md", "-S", user, "-c", "qall!"],
        cwd=project.root,
        env=os.environ | {"PATH": path, "SEEN": str(seen_file), "TABLE": str(table)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=COMMAND_SECONDS,
    )

    assert seen_file.exists(), done.stderr
    seen = json.loads(seen_file.read_text())
    assert "story token budget exceeded: T001" in seen["asked"]
    assert seen["hint_column"] == len(ROW.encode())
    assert any("develop" in line and "1,200" in line for line in seen["hover"])
    assert "Tallow: T001 1.2k / 2.4k weighted" in seen["statusline"]
    assert "max_tokens_per_story = 2400" in project.read("tallow.toml")
    assert project.status()["state"] == "stopped"
