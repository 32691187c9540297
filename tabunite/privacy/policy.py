"""What a model may keep of the rows it learns from."""

from dataclasses import dataclass

from tabunite.errors import unknown_name


@dataclass(frozen=True)
class Policy:
    name: str
    min_rows: int  # a value that fewer rows hold is neither stored nor emitted

    @property
    def is_safe(self) -> bool:
        """Whether rules are found, copies redrawn and rare values withheld."""
        return self.min_rows > 1


SAFE = Policy("safe", min_rows=5)
PAPER = Policy("paper", min_rows=1)
POLICIES = {policy.name: policy for policy in (SAFE, PAPER)}


def get_policy(name: str) -> Policy:
    if name not in POLICIES:
        raise unknown_name("policy", name, POLICIES)
    return POLICIES[name]
