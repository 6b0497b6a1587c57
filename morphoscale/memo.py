"""Results for single files and frames, filed under what they were made from.

An experiment that has grown, or of which a few frames have changed, then costs only those. What is
recalled is what would be made again, bit for bit, so a memo that is lost only costs time.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Self, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Memo:
    known: Mapping[str, bytes] = field(default_factory=dict)
    used: dict[str, bytes] = field(default_factory=dict)
    """All that has been recalled or made, and so is worth keeping."""
    key: str = ""

    def about(self, *sources: object) -> Self:
        """The part for what also depends on these. Each must be told apart by its `repr`."""
        text = repr((self.key, *sources)).encode()
        return replace(self, key=blake2b(text, digest_size=12).hexdigest())

    def recall(
        self,
        make: Callable[[], Result],
        pack: Callable[[Result], bytes],
        unpack: Callable[[bytes], Result],
    ) -> Result:
        """What `make` gave before, or else gives now. An error is not remembered."""
        if self.key in self.known:
            self.used[self.key] = self.known[self.key]
            return unpack(self.known[self.key])
        self.used[self.key] = pack(made := make())
        return made
