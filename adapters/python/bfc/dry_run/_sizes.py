"""Sizes as the native command writes them."""


def text_of(size: int) -> str:
    for unit, bits in ("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10):
        if size >> bits:
            value = size / (1 << bits)
            return f"{value:.{2 if value < 100 else 1}f} {unit}"
    return f"{size} B"
