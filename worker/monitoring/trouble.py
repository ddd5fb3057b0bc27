"""Why a worker cannot get on with its input."""

from enum import StrEnum
from typing import NamedTuple


class Reason(StrEnum):
    """The values of the `reason` label of `tallybird_trouble_seconds`."""

    KAFKA_UNREACHABLE = "kafka_unreachable"
    """No broker answers."""
    KAFKA_REFUSED = "kafka_refused"
    """A broker refuses a login, a permission or a record, and will until an operator acts."""
    KAFKA_FAILING = "kafka_failing"
    """Anything else, such as a partition with no leader. Most of it passes by itself."""
    REGISTRY_UNAVAILABLE = "registry_unavailable"
    """A schema is needed, and the schema registry does not answer, or refuses the login."""


class Trouble(NamedTuple):
    reason: Reason
    cause: str
    """One sentence for an operator."""
    since: float
    """The Unix time at which work stopped, though the reason may have changed meanwhile."""
