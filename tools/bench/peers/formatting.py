"""Figures and tables as Markdown."""


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def verdict(holds: bool | None) -> str:
    return {True: "yes", False: "**no**", None: ""}[holds]


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def header(*names: str) -> str:
    return f"{row(*names)}\n{row(*['---'] * len(names))}"


def preamble(hardware: str, versions: str) -> str:
    return f"Hardware: {hardware}.\n\nVersions: {versions}.\n"


def label(name: str, scale: float) -> str:
    """Marks what did not run at full size."""
    return name if scale == 1 else f"{name} (scale {scale:g})"
