"""VSA+GAN: Ramesh et al., "Self-supervised Autoencoder for Correlation-Preserving in Tabular GANs".

A denoising autoencoder A learns the real rows and is frozen. The generator's loss then gains

    vsa_weight * L(A(corrupt(G(z))), G(z))

where L is squared error on numbers and cross-entropy on labels.
"""

from dataclasses import asdict, dataclass, make_dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from tabunite.errors import TabUniteError, check_name
from tabunite.models.gan.corruption import SCHEMES, Corruption
from tabunite.models.gan.ctgan import CTGAN
from tabunite.models.gan.cwgan import CWGAN
from tabunite.models.gan.game import Penalty, Session
from tabunite.models.gan.medgan import MedGAN
from tabunite.models.gan.model import Gan
from tabunite.models.gan.space import RealPoints, Standardise
from tabunite.models.gan.tablegan import TableGAN
from tabunite.models.neural import perceptron
from tabunite.training.loop import Schedule

_PAPER_EPOCHS, _PAPER_BATCH = 300, 100
_STEPS = {"quick": 600, "normal": 3_000, "high": 12_000}


@dataclass(frozen=True, kw_only=True)
class VsaRecipe:
    """Settings that a wrapped GAN has beside its own."""

    vsa_weight: float
    vsa_steps: int
    vsa_batch: int = 256
    vsa_width: int = 128
    vsa_learning_rate: float = 5e-3
    corruption: str = "swap"
    corruption_rate: float = 0.3


class Autoencoder(nn.Module):
    """Two layers in, two out. Scalars are standardised inside, so that each column counts alike."""

    def __init__(self, real: RealPoints, width: int) -> None:
        super().__init__()
        space = self.space = real.space
        self.standardise = Standardise(real)
        self.encoder = perceptron([space.width, width, width]).append(nn.ReLU())
        self.decoder = perceptron([width, width, space.width])

    def forward(self, corrupted: Tensor, points: Tensor) -> Tensor:
        """The loss of restoring `points` from `corrupted`."""
        output = self.decoder(self.encoder(self.standardise(corrupted)))
        return self.space.reconstruction_loss(output, self.standardise(points))


class ReconstructionPenalty:
    """Trains the autoencoder and freezes it. A call gives its weighted loss on a batch of points."""

    def __init__(self, session: Session, recipe: VsaRecipe) -> None:
        check_name("corruption", recipe.corruption, SCHEMES)
        if recipe.corruption_rate > 1:
            raise TabUniteError(f"setting corruption_rate must be from 0 to 1, not {recipe.corruption_rate}")
        hardware = session.hardware
        # Random numbers of its own, so that the GAN's are those of a plain run.
        random = session.own_random()
        self.corrupt = Corruption(recipe.corruption, recipe.corruption_rate, session.real, random)
        self.autoencoder = Autoencoder(session.real, recipe.vsa_width).to(hardware.device)
        self._weight = recipe.vsa_weight
        schedule = Schedule(recipe.vsa_steps, recipe.vsa_batch, decay=0.5)
        session.pretrain(self.autoencoder, self.loss, schedule, recipe.vsa_learning_rate)
        self.autoencoder.requires_grad_(False)

    def loss(self, points: Tensor) -> Tensor:
        return self.autoencoder(self.corrupt(points), points)

    def __call__(self, points: Tensor) -> Tensor:
        return self._weight * self.loss(points)


class WithVSA(Gan):
    """Put it before any GAN among a class's bases."""

    weight: ClassVar[float]  # adversarial losses differ in scale, so each GAN has its own

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Any:
        plain = super().recipe_for(effort, rows)
        both = make_dataclass("Recipe", [], bases=(VsaRecipe, type(plain)), frozen=True)
        if effort == "paper":
            steps = _PAPER_EPOCHS * max(rows // _PAPER_BATCH, 1)
            sizes = {"vsa_steps": steps, "vsa_batch": _PAPER_BATCH, "vsa_learning_rate": 1e-3}
        else:
            passes = _PAPER_EPOCHS * rows // VsaRecipe.vsa_batch
            sizes = {"vsa_steps": max(min(_STEPS[effort], passes), 1)}
        return both(**asdict(plain), **sizes, vsa_weight=cls.weight)

    @classmethod
    def penalty(cls, session: Session, recipe: Any) -> Penalty:
        return ReconstructionPenalty(session, recipe)


class VsaCTGAN(WithVSA, CTGAN):
    weight = 1.0


class VsaTableGAN(WithVSA, TableGAN):
    weight = 0.2


class VsaMedGAN(WithVSA, MedGAN):
    weight = 1.0


class VsaCWGAN(WithVSA, CWGAN):
    weight = 0.2
