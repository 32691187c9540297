"""Names in asset keys and views."""

REPORTS = (*(f"table_{number}" for number in (1, 2, *range(9, 16))), "figure_3", "figure_4")  # the paper's


def identifier(name: str) -> str:
    """A name as it is spelled in asset keys and view names."""
    return name.lower().replace("-", "_")
