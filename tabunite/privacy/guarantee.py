"""What a differentially private model promises, as its file and its report state it."""

from dataclasses import dataclass, field

from tabunite.errors import TabUniteError

DEFAULT_DELTA = 1e-9  # a fiftieth of one over the most rows that TabUnite takes


@dataclass(frozen=True)
class Guarantee:
    epsilon: float
    delta: float
    person: str | None  # the column that says whose row it is; None: the unit is the row
    rows_per_person: int  # how many of each person's rows were used
    rho: float  # the same budget in zero-concentrated differential privacy
    parts: dict[str, float]  # the share of `rho` that each purpose took
    public: list[str] = field(default_factory=list)  # columns whose set of labels was read as it is
    losses: list[str] = field(default_factory=list)  # what the budget was too small to keep

    def require(self, epsilon: float | None, delta: float | None) -> None:
        """Refuse to stand in for a stronger one."""
        if self.epsilon > (epsilon or self.epsilon) or self.delta > (delta or self.delta):
            raise TabUniteError(
                f"the model was fitted with epsilon {self.epsilon:g} and delta {self.delta:g}, "
                "and the settings ask for less: fit it again"
            )

    def lines(self) -> list[str]:
        unit = (
            f"each person, by {self.person!r}, of whom at most {self.rows_per_person:,} row(s) were used"
            if self.person
            else "each row; if one person has several rows, name their column with --person"
        )
        parts = ", ".join(f"{part} {share:.1%}" for part, share in self.parts.items())
        lines = [
            f"differential privacy: epsilon {self.epsilon:g} and delta {self.delta:g} protect {unit}",
            f"the budget went to: {parts}",
        ]
        if self.public:
            names = ", ".join(map(repr, self.public))
            lines.append(f"outside the guarantee, as declared public: which labels occur in {names}")
        return lines
