"""Names in asset keys and views."""


def identifier(name: str) -> str:
    """A name as it is spelled in asset keys and view names."""
    return name.lower().replace("-", "_")
