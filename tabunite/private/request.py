"""Whether settings ask for differential privacy, and go with it. It imports nothing heavy."""

from tabunite.errors import TabUniteError
from tabunite.models.registry import DEFAULT_MODEL, PRIVATE_MODEL
from tabunite.settings import Settings


def chosen_model(settings: Settings) -> str:
    """A setting that would be ignored is refused, lest anyone count on a guarantee that they do not have."""
    model = settings.model or (PRIVATE_MODEL if settings.epsilon else DEFAULT_MODEL)
    if model != PRIVATE_MODEL:
        if settings.epsilon:
            raise TabUniteError(
                f"the model {model!r} has no privacy guarantee, and the settings ask for epsilon"
            )
        for key in ("delta", "rows_per_person", "labels", "ranges"):
            if getattr(settings, key):
                raise TabUniteError(f"`{key}` is a setting of differential privacy: give --epsilon too")
    elif settings.policy != "safe":
        raise TabUniteError("--epsilon does not go with --policy paper, which keeps rare values")
    elif settings.rows_per_person and not settings.person:
        raise TabUniteError("`rows_per_person` needs the column that says whose row it is: give --person")
    return model
