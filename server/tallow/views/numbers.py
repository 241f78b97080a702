"""Figures for tight places."""

from tallow.meter.standing import Standing


def short_standing(standing: Standing) -> str:
    return f"{brief(standing)} weighted"


def brief(standing: Standing) -> str:
    cap = f" / {short_count(standing.cap)}" if standing.cap else ""
    return f"{'~' * standing.estimated}{short_count(standing.weighted)}{cap}"


def short_count(tokens: int) -> str:
    """Three significant digits, such as 950, 12.3k or 2M."""
    rounded = float(f"{tokens:.3g}")
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return str(tokens)
