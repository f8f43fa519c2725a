"""The cards that --gpu can name. docs/dry-run.md gives the sources of their figures."""

import re
from dataclasses import dataclass

GIB = 1 << 30
# A context grows with the kernels that a job loads, and differs between drivers.
MARGIN = GIB // 2
NCCL = 3 * GIB // 2
NCCL_MARGIN = GIB // 2


@dataclass(frozen=True)
class Card:
    name: str
    total: int
    capability: int = 80
    multiprocessors: int = 108
    context: int = 0  # 0 for a bare size, which is exactly what PyTorch can obtain.

    def obtainable(self, nccl: bool) -> int:
        return self.total - self.context - (NCCL if nccl and self.context else 0)

    def margin(self, nccl: bool) -> int:
        return MARGIN + (NCCL_MARGIN if nccl else 0) if self.context else 0


CARDS = [
    Card(name, int(total * GIB), capability, multiprocessors, int(context * GIB))
    for name, total, capability, multiprocessors, context in [
        ("RTX3060-12GB", 11.65, 86, 28, 0.3),
        ("T4-16GB", 14.58, 75, 40, 0.15),
        ("A10G-24GB", 22.03, 86, 80, 0.25),
        ("L4-24GB", 22.03, 89, 58, 0.25),
        ("RTX3090-24GB", 23.6, 86, 82, 0.35),
        ("RTX4090-24GB", 23.6, 89, 128, 0.45),
        ("RTX5090-32GB", 31.36, 120, 170, 0.6),
        ("A100-40GB", 39.4, 80, 108, 0.5),
        ("L40S-48GB", 44.4, 89, 142, 0.5),
        ("A100-80GB", 79.15, 80, 108, 0.5),
        ("H100-80GB", 79.18, 90, 132, 0.7),
        ("H200-141GB", 139.8, 90, 132, 0.8),
    ]
]


def find(text: str) -> Card:
    if size := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(b|ib?)?|b)?", text.strip().lower()):
        unit = (1000 if size[3] == "b" else 1024) ** " kmgt".index(size[2] or " ")
        if 2 << 20 <= (total := int(float(size[1]) * unit)) <= 1 << 44:
            return Card(text.strip(), total)
    found = [c for c in CARDS if _key(text) in (_key(c.name), _key(c.name.partition("-")[0]))]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"{text} could be {' or '.join(card.name for card in found)}")
    raise ValueError(
        f"{text!r} is no known card, nor a size from 2MiB to 16TiB. The cards are "
        + ", ".join(card.name for card in CARDS)
    )


def _key(name: str) -> str:
    return re.sub(r"nvidia|geforce|tesla|rtx|sxm\d?|hbm\de?|gi?b?$|[\W_]", "", name.lower())


def smallest_for(need: int, nccl: bool) -> Card | None:
    return next((c for c in CARDS if need <= c.obtainable(nccl) - c.margin(nccl)), None)
