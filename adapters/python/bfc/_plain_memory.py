"""For those who need a GPU's memory as cudaMalloc gives it, and not as pages mapped into a range.

glue/torch_cuda/plain_memory.h is the other half.
"""

import ctypes
import functools
import os
from types import ModuleType
from typing import Any

from bfc._native import Error

# PyTorch reads the first that is set. Libraries mostly know only the first.
_VARIABLES = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
_ON = "expandable_segments:True"
_OFF = "expandable_segments:False"
_OUT_OF_MEMORY = 1


def is_asked_for() -> bool:
    """By the environment. NCCL's hook registers segments, and hears of no page that moves."""
    prefixes = ("TORCH_NCCL", "NCCL")
    hooks = (os.environ.get(f"{p}_USE_TENSOR_REGISTER_ALLOCATOR_HOOK", "") for p in prefixes)
    return _OFF in _settings() or any(
        hook.lower() in ("1", "y", "yes", "t", "true") for hook in hooks
    )


def say_expandable() -> None:
    """To this process's libraries. One that it starts does not inherit this, unless given it."""
    kept = [setting for setting in _settings() if setting not in (_ON, _OFF)]
    name = _VARIABLES[0]
    inherited = os.environ.get(name)
    os.environ[name] = ",".join([*kept, _ON])
    if inherited is None:
        os.unsetenv(name)
    else:
        os.putenv(name, inherited)


def move_before_sharing(torch: ModuleType, glue: ctypes.CDLL) -> None:
    """The allocator is told only an address, too late to move what lies there."""
    share = torch.UntypedStorage._share_cuda_

    @functools.wraps(share)
    def move_and_share(storage: Any) -> Any:
        message = ctypes.c_char_p()
        code = glue.bfc_glue_make_shareable(ctypes.c_void_p(storage._cdata), ctypes.byref(message))
        if code != 0:
            error = torch.OutOfMemoryError if code == _OUT_OF_MEMORY else Error
            raise error((message.value or b"").decode(errors="replace"))
        return share(storage)

    torch.UntypedStorage._share_cuda_ = move_and_share


def _settings() -> list[str]:
    text = next((os.environ[name] for name in _VARIABLES if name in os.environ), "")
    return [setting for setting in text.replace(" ", "").split(",") if setting]
