import pytest


@pytest.mark.parametrize("tokens", ["50,000", "5e4", "50_000"])
def test_a_hard_stop_gives_one_advice_and_the_cap_may_be_typed_as_printed(project, tokens):
    project.configure(limits={"max_tokens_per_run": 50})
    printed = project.tallow("run", expect=3).stdout
    assert "--budget" in printed
    assert "`tallow resume` carries on" not in printed
    assert "such as 500000" in project.tallow("resume", "--budget", "50.000", expect=2).stderr
    project.tallow("resume", "--budget", tokens)
    caps = {cap["limit"]: cap["budget"] for cap in project.json("budget")["caps"]}
    assert caps["max_tokens_per_run"] == 50_000
