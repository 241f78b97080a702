"""Tokens and dollars as they are shown. It imports nothing, since a status line must be quick."""


def short_count(tokens: float) -> str:
    """Return the count to three significant digits, such as 950, 12.3k or 2M."""
    rounded = float(f"{tokens:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return str(tokens)


def format_usd(usd: float) -> str:
    return "<$0.01" if 0 < usd < 0.005 else f"${usd:,.2f}"
