"""What an option string asks for, without making an allocator, which could start CUDA."""

from bfc import _native


class Options:
    """`text` on top of BFC_CONF. Raises ValueError if either is not well formed."""

    def __init__(self, text: str) -> None:
        summary = _native.OptionSummary()
        if _native.read_options(_native.c_string(text), summary) != 0:
            raise ValueError(_native.last_error())
        self.text = text
        self.backing = ("host", "simulated", "cuda")[summary.backing]
        self.device: int | None = summary.device if summary.device >= 0 else None  # Of cuda:N.
        self.pages_by_default: bool = summary.pages_by_default
        self.names_paged: bool = summary.names_paged
        self._named = {"limit": summary.names_limit, "dump_on_failure": summary.names_dump}

    def check(self) -> None:
        """Raises ValueError if no allocator could be made of them."""
        handle = _native.create(_native.c_string(f"{self.text},backing=simulated,record="), None, 0)
        if handle is None:
            raise ValueError(_native.last_error())
        _native.destroy(handle)

    def __contains__(self, key: str) -> bool:
        return bool(self._named[key])

    def on_device(self, device: int) -> str:
        return f"{self.text},backing=cuda:{device}"
