"""What an option string asks for, without making an allocator, which could start CUDA."""

import os

from bfc._allocator import Allocator


class Options:
    """`text` on top of BFC_CONF."""

    def __init__(self, text: str) -> None:
        self.text = text
        settings = f"{os.environ.get('BFC_CONF', '')},{text}".lower().split(",")
        pairs = (setting.partition("=") for setting in settings)
        self._values = {key.strip(): value.strip() for key, _, value in pairs}
        self.backing, _, self._device = self._values.get("backing", "host").partition(":")

    def check(self) -> None:
        """Raises ValueError if no allocator could be made of them."""
        Allocator(f"{self.text},backing=simulated")

    def __contains__(self, key: str) -> bool:
        return key in self._values

    @property
    def device(self) -> int | None:
        """The N of backing=cuda:N."""
        return int(self._device) if self._device else None

    def on_device(self, device: int) -> str:
        return f"{self.text},backing=cuda:{device}"
