"""Names of data sets and models, where only identifiers will do."""


def identifier(name: str) -> str:
    """A name as it is spelled in asset keys and view names."""
    return name.lower().replace("-", "_")
