"""How a reply was read."""

from typing import Literal, NamedTuple

Status = Literal["answered", "abstained", "refused", "unreadable", "cut_off", "filtered", "failed"]
UNUSABLE: tuple[Status, ...] = ("unreadable", "cut_off", "filtered", "failed")


class Reading(NamedTuple):
    """A reply's status, and what it was read as. `value` is never guessed: it is empty if unknown."""

    status: Status
    value: str = ""
