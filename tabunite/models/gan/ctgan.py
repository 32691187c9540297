"""`ctgan`: Xu et al. 2019, "Modeling Tabular Data using Conditional GAN"."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from tabunite.errors import TabUniteError
from tabunite.models.gan.game import Game, GanRecipe, Maker, Session, wasserstein_loss
from tabunite.models.gan.model import Gan
from tabunite.models.gan.space import PointSpace, RealPoints, draw_one_hot

_TEMPERATURE = 0.2


@dataclass(frozen=True)
class Recipe(GanRecipe):
    pack: int = 10  # rows that the critic judges together
    dropout: float = 0.5  # in the critic
    gradient_penalty: float = 10.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch % self.pack:
            raise TabUniteError(f"setting batch must be a multiple of pack, which is {self.pack}")
        if self.dropout >= 1:
            raise TabUniteError("setting dropout must be under 1")


class ConditionalMaker(Maker):
    """Each layer's output is appended to its input. A condition is one label of one categorical column."""

    places: Tensor  # in a point, of each condition
    shares: Tensor  # of the training rows, that meet each

    def __init__(self, space: PointSpace, recipe: Recipe) -> None:
        super().__init__(space, recipe)
        self.register_buffer("places", space.places(*space.encoder.categories).nonzero()[:, 0], False)
        self.register_buffer("shares", torch.ones(len(self.places)))
        widths = [recipe.noise + len(self.places) + layer * recipe.width for layer in range(3)]
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(width, recipe.width), nn.BatchNorm1d(recipe.width), nn.ReLU())
            for width in widths[:-1]
        )
        self.output = nn.Linear(widths[-1], space.width)

    def forward(self, conditions: Tensor) -> Tensor:
        hidden = torch.cat([self.noise(len(conditions)), conditions], dim=1)
        for layer in self.layers:
            added = layer(hidden)
            hidden = torch.cat([hidden.to(added.dtype), added], dim=1)
        return self.output(hidden)

    def draw(self, rows: int) -> Tensor:
        return self(draw_one_hot(self.shares, rows))


class RowsByCondition:
    """Training-by-sampling: a column uniformly, a label by its log frequency, then a row that holds it."""

    def __init__(self, real: RealPoints, places: Tensor) -> None:
        hot = real.hot.flatten()
        counts = torch.bincount(hot, minlength=real.space.width)
        self._rows = hot.argsort(stable=True) // max(real.hot.shape[1], 1)  # grouped by the option they hold
        self._first, self._counts = (counts.cumsum(0) - counts)[places], counts[places]
        logs, owners = self._counts.log1p(), real.space.owners[places]
        self.odds = logs / logs.new_zeros(real.space.columns).index_add_(0, owners, logs)[owners]

    def rows(self, conditions: Tensor) -> Tensor:
        chosen = conditions.argmax(dim=1)
        return self._rows[self._first[chosen] + torch.randint_like(chosen, 2**62) % self._counts[chosen]]


class ConditionalGame(Game):
    def __init__(self, maker: ConditionalMaker, session: Session) -> None:
        super().__init__(maker, session)
        maker.shares.copy_(self.real.mean()[maker.places])
        self.sampler = RowsByCondition(self.real, maker.places)
        self.packed_width = self.recipe.pack * (self.space.width + len(maker.places))
        self.critic = nn.Sequential()
        for inputs in (self.packed_width, self.recipe.width):
            self.critic.extend(
                [nn.Linear(inputs, self.recipe.width), nn.LeakyReLU(0.2), nn.Dropout(self.recipe.dropout)]
            )
        self.critic.append(nn.Linear(self.recipe.width, 1))

    def critic_loss(self, rows: Tensor) -> Tensor:
        conditions = draw_one_hot(self.sampler.odds, len(rows))
        with torch.no_grad():
            fake = self._packed(self.space.activate(self.maker(conditions), _TEMPERATURE), conditions)
        # Shuffled, so that the penalty's lines do not all join packs with the same conditions.
        conditions = conditions[torch.randperm(len(rows), device=rows.device)]
        real = self.real[self.sampler.rows(conditions) if conditions.numel() else rows]
        return wasserstein_loss(
            self.critic, self._packed(real, conditions), fake, self.recipe.gradient_penalty
        )

    def generator_loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        conditions = draw_one_hot(self.sampler.odds, len(rows))
        logits = self.maker(conditions)
        points = self.space.activate(logits, _TEMPERATURE)
        log_odds = self.space.log_probabilities(logits).T[self.maker.places - self.space.scalars]
        disobedience = -(log_odds * conditions.T).sum() / len(rows)
        return disobedience - self.critic(self._packed(points, conditions)).float().mean(), points

    def _packed(self, points: Tensor, conditions: Tensor) -> Tensor:
        return torch.cat([points, conditions], dim=1).view(-1, self.packed_width)


class CTGAN(Gan):
    maker_class, game_class = ConditionalMaker, ConditionalGame
    paper_recipe = Recipe(
        batch=500,
        width=256,
        noise=128,
        learning_rate=2e-4,
        critic_learning_rate=2e-4,
        weight_decay=1e-6,
    )
    paper_epochs = 300
    quick_recipe = replace(
        paper_recipe,
        steps=1500,
        batch=250,
        pack=2,  # packs of ten take many thousands of steps to learn how columns go together
        dropout=0.0,
        learning_rate=7e-4,
        critic_learning_rate=2e-3,
        decay=0.5,
    )
