"""Every model by name. Classes are named, not imported, so that looking one up loads no torch."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from tabunite.errors import check_name

if TYPE_CHECKING:
    from tabunite.encoding.base import Encoder
    from tabunite.models.base import Generator

ENCODINGS = {
    "plain": "tabunite.encoding.plain:PlainEncoder",
    "bits": "tabunite.encoding.unified:AnalogBitsEncoder",
    "dictionary": "tabunite.encoding.unified:DictionaryEncoder",
    "dictionary_nd": "tabunite.encoding.unified:WideDictionaryEncoder",
    "one_hot": "tabunite.encoding.unified:OneHotEncoder",
    "separate": "tabunite.encoding.separate:SeparateEncoder",
    "states": "tabunite.encoding.states:StateEncoder",
    "spikes": "tabunite.encoding.spikes:SpikeEncoder",
    "modes": "tabunite.encoding.slots:ModeEncoder",
    "minmax": "tabunite.encoding.slots:MinMaxEncoder",
    "cells": "tabunite.encoding.slots:CellEncoder",
}


@dataclass(frozen=True)
class ModelSpec:
    generator: str  # module:class
    encoding: str  # a key of ENCODINGS, or module:class
    is_control: bool = False  # a yardstick: the pipeline runs it under the `paper` policy
    holds_rows: bool = False  # the model is its training rows, so the `safe` policy refuses it

    def generator_class(self) -> "type[Generator]":
        return resolve_name(self.generator)

    def encoder_class(self) -> "type[Encoder]":
        return resolve_name(ENCODINGS.get(self.encoding, self.encoding))


DEFAULT_MODEL = "tabunite"
MODELS = {
    "tabunite": ModelSpec("tabunite.models.autoregressive.model:AutoregressiveFlow", "spikes"),
    "stateflow": ModelSpec("tabunite.models.stateflow.model:StateFlow", "states"),
    "i2bflow": ModelSpec("tabunite.models.paper.flow:PaperFlow", "bits"),
    "dicflow": ModelSpec("tabunite.models.paper.flow:PaperFlow", "dictionary"),
    "dicflow-nd": ModelSpec("tabunite.models.paper.flow:PaperFlow", "dictionary_nd"),
    "oheflow": ModelSpec("tabunite.models.paper.flow:PaperFlow", "one_hot"),
    "tabflow": ModelSpec("tabunite.models.paper.flow:PaperFlow", "separate"),
    "i2bddpm": ModelSpec("tabunite.models.paper.diffusion:PaperDiffusion", "bits"),
    "dicddpm": ModelSpec("tabunite.models.paper.diffusion:PaperDiffusion", "dictionary"),
    "oheddpm": ModelSpec("tabunite.models.paper.diffusion:PaperDiffusion", "one_hot"),
    "tabddpm": ModelSpec("tabunite.models.paper.diffusion:PaperDiffusion", "separate"),
    "smote": ModelSpec("tabunite.models.baselines.smote:Smote", "plain", holds_rows=True),
    "tvae": ModelSpec("tabunite.models.baselines.tvae:TVAE", "modes"),
    "goggle": ModelSpec("tabunite.models.baselines.goggle:Goggle", "minmax"),
    "tabsyn": ModelSpec("tabunite.models.baselines.tabsyn:TabSyn", "separate"),
    "stasy": ModelSpec("tabunite.models.baselines.stasy:STaSy", "one_hot"),
    "codi": ModelSpec("tabunite.models.baselines.codi:CoDi", "minmax"),
    "great": ModelSpec("tabunite.models.baselines.great:GReaT", "plain"),
    "ctgan": ModelSpec("tabunite.models.gan.ctgan:CTGAN", "modes"),
    "tablegan": ModelSpec("tabunite.models.gan.tablegan:TableGAN", "cells"),
    "medgan": ModelSpec("tabunite.models.gan.medgan:MedGAN", "minmax"),
    "cwgan": ModelSpec("tabunite.models.gan.cwgan:CWGAN", "minmax"),
    "vsa-ctgan": ModelSpec("tabunite.models.gan.vsa:VsaCTGAN", "modes"),
    "vsa-tablegan": ModelSpec("tabunite.models.gan.vsa:VsaTableGAN", "cells"),
    "vsa-medgan": ModelSpec("tabunite.models.gan.vsa:VsaMedGAN", "minmax"),
    "vsa-cwgan": ModelSpec("tabunite.models.gan.vsa:VsaCWGAN", "minmax"),
    "real": ModelSpec("tabunite.models.controls:Real", "plain", is_control=True, holds_rows=True),
    "independent": ModelSpec("tabunite.models.controls:Independent", "plain", is_control=True),
}
# What stands for a generator that runs in a process of its own: the rows that it wrote.
EXTERNAL = ModelSpec("tabunite.bench.external.pool:Pool", "plain")
# The model of `--epsilon`. It is not trained on rows like the others: `private/fitting.py` fits it.
PRIVATE_MODEL = "private"
PRIVATE = ModelSpec("tabunite.models.private.model:Mixture", "tabunite.models.private.model:BinEncoder")
ALL_MODELS = MODELS | {PRIVATE_MODEL: PRIVATE}


def get_model(name: str) -> ModelSpec:
    return ALL_MODELS[check_name("model", name, ALL_MODELS)]
