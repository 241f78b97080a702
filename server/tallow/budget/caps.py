"""How spend compares with a cap. A cap of 0 is no limit."""


def is_over(spent_tokens: int, cap_tokens: int) -> bool:
    """The test for warnings: spend equal to the cap is still within it."""
    return 0 < cap_tokens < spent_tokens


def is_higher(cap_tokens: int, than_tokens: int) -> bool:
    return than_tokens != 0 and (cap_tokens == 0 or cap_tokens > than_tokens)


def headroom(spent_tokens: int, cap_tokens: int) -> int | None:
    """Tokens left: negative when over, None with no limit."""
    return cap_tokens - spent_tokens if cap_tokens else None


def roomier_cap(spent_tokens: int, cap_tokens: int) -> int:
    """A round cap at least twice the spend, so that the warning does not come straight back."""
    return round_up(2 * max(spent_tokens, cap_tokens, 1))


def round_up(tokens: int) -> int:
    """To two significant digits."""
    step: int = 10 ** max(len(str(tokens)) - 2, 0)
    return -(-tokens // step) * step
