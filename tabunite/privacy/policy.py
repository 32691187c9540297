"""What a model may keep of the rows it learns from."""

from dataclasses import dataclass

from tabunite.errors import check_name


@dataclass(frozen=True)
class Policy:
    name: str
    least_people: int  # a value that fewer people hold is neither stored nor emitted

    @property
    def is_safe(self) -> bool:
        """Whether rules are found, copies redrawn and rare values withheld."""
        return self.least_people > 1


SAFE = Policy("safe", least_people=5)
PAPER = Policy("paper", least_people=1)
POLICIES = {policy.name: policy for policy in (SAFE, PAPER)}


def get_policy(name: str) -> Policy:
    return POLICIES[check_name("policy", name, POLICIES)]
