"""What a related model knows of the real rows, which only the store keeps: no model file has it."""

from dataclasses import replace

from tabunite.bundle import Bundle
from tabunite.related.guard import Guard
from tabunite.related.model import RelatedModel


def guard_bundle(model: RelatedModel) -> Bundle:
    return model.guard.to_bundle() if model.guard else Bundle()


def with_guard(model: RelatedModel, guard: Bundle) -> RelatedModel:
    return replace(model, guard=Guard.from_bundle(guard) if guard.meta else None)
