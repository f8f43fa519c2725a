"""What a script gets when it reads a device that computes nothing.

A rule knows the true answer to a read by its place in the code. Any other value is made up.
"""

import ctypes
import linecache
import re
import struct
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from bfc.dry_run import _frames

# A read under one of these is only shown or saved.
_HARMLESS = re.compile(
    r"/torch/(_tensor_str\.py|serialization\.py|utils/tensorboard/|distributed/checkpoint/)"
    r"|/safetensors/|/transformers/(tokenization_\w+|generation/streamers)\.py"
)
_ARGUMENT = r"\((?:[^()]|\([^()]*\))*\)"
_TEST = rf"[\w.]*\b(?:{{}}){_ARGUMENT}(?:\.{{}}\(\))?(?:\.item\(\))?"
_NOT_A_NUMBER = re.compile(_TEST.format("isnan|isinf", "any"))
_FINITE = re.compile(_TEST.format("isfinite", "all"))
_ONLY_LOGIC = re.compile(r"(\b(if|elif|assert|not|or|and|continue|break)\b|[\s():])*(,.*|#.*)?\s*")

GENERATION = "/transformers/generation/utils.py"


@dataclass(frozen=True)
class Read:
    frames: list[FrameType]  # Innermost first.
    address: int
    size: int


def is_harmless(read: Read) -> bool:
    for frame in read.frames:
        if _frames.is_users(frame.f_code.co_filename):
            break
        if _HARMLESS.search(frame.f_code.co_filename):
            return True
    return False


def true_value(read: Read) -> bytes | None:
    code = read.frames[0].f_code
    rules = (
        r for file, names, r in _RULES if code.co_filename.endswith(file) and code.co_name in names
    )
    try:
        value = next(rules, _is_a_number)(read)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None  # A release of the library that the rule does not know.
    return value if value is not None and len(value) == read.size else None


def far_from_zero(size: int, earlier_reads: int) -> bytes:
    """A pattern to repeat. As a flag it is true, as a count huge, and as a float modest.

    The floats go round three levels, and keep setting records, so no patience runs out.
    """
    rounds, turn = divmod(earlier_reads, 3)
    drift = 2 - 10 / (10 + rounds)
    number = (12.1 * drift, 0.747, 0.187 / drift)[turn]
    if size in (4, 8):
        return struct.pack("f" if size == 4 else "d", number)
    return b"\1" if size == 1 else struct.pack("f", number)[-1:]


def _is_a_number(read: Read) -> bytes | None:
    """A line that asks nothing but whether values are finite. In a sound job they are."""
    frame = read.frames[0]
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    for test, answer in (_NOT_A_NUMBER, b"\0"), (_FINITE, b"\1"):
        rest, found = test.subn("", line) if read.size == 1 and ".is" in line else ("", 0)
        if found and _ONLY_LOGIC.fullmatch(rest):
            return answer
    return None


def _zero(read: Read) -> bytes:
    return bytes(read.size)


def _recall(address: int, size: int) -> bytes | None:
    contents = ctypes.create_string_buffer(size)
    recall = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_size_t)
    return contents.raw if recall(("hollow_recall", _DEVICE))(contents, address, size) else None


def _as_sent(read: Read) -> bytes | None:
    return _recall(read.address, read.size)


def _order_of_buckets(read: Read) -> bytes | None:
    # On a card this waits for the first step, in which time NCCL's watchdog, which wakes every
    # 0.1 s, lets go of the old buckets.
    time.sleep(0.25)
    return _as_sent(read)


def _on_host(tensor: Any) -> Any:
    """A copy of a matrix that is as it was when it was filled or sent to the device, or None."""
    torch = sys.modules["torch"]
    if not isinstance(tensor, torch.Tensor) or tensor.ndim != 2 or tensor.numel() == 0:
        return None
    if tensor.is_cpu:
        return tensor
    if not tensor.is_contiguous() or (not tensor.is_inference() and tensor._version > 0):
        return None
    contents = _recall(tensor.data_ptr(), tensor.nbytes)
    if contents is None:
        return None
    return torch.frombuffer(bytearray(contents), dtype=tensor.dtype).view(tensor.shape)


def _library_frames(read: Read) -> list[FrameType]:
    return [frame for frame in read.frames if not _frames.is_users(frame.f_code.co_filename)]


def _keywords(frame: FrameType) -> dict[str, Any]:
    return _frames.variable(frame, "kwargs") or {}


def _has_no_padding(read: Read) -> bytes | None:
    """The mask that is tested was computed from one that some caller still has."""
    for frame in _library_frames(read):
        given = _keywords(frame).get("attention_mask")
        for mask in map(_on_host, [_frames.variable(frame, "attention_mask"), given]):
            if mask is not None:
                return bytes([bool(mask.all())])
        code = frame.f_code
        if code.co_filename.endswith(GENERATION) and code.co_name == "generate" and given is None:
            return b"\1"
    return None


def _is_one_sequence(read: Read) -> bytes | None:
    calls = [frame for frame in _library_frames(read) if frame.f_code.co_name == "_call_impl"]
    given = _keywords(calls[-1]).get("position_ids")
    if given is None:
        return b"\1"
    positions = _on_host(given)
    return None if positions is None else bytes([bool((positions.diff() == 1).all())])


def _has_finished(read: Read) -> bytes | None:
    """Not before the length limit, which is the most that generating can take."""
    for frame in _library_frames(read):
        if (criteria := _frames.variable(frame, "stopping_criteria")) is None:
            continue
        is_beam_search = frame.f_code.co_name == "_beam_search"
        if is_beam_search:
            length = _frames.variable(frame, "cur_len")
        else:
            length = _frames.variable(frame, "input_ids").shape[1]
        goes_on = length < criteria.max_length
        if read.size == 4:  # Summed over the ranks.
            return struct.pack("f", goes_on)
        return bytes([goes_on == (is_beam_search and frame is read.frames[0])])
    return None


_DEVICE = ctypes.CDLL(None)
_RULES: list[tuple[str, set[str], Callable[[Read], bytes | None]]] = [
    ("/torch/_tensor.py", {"__format__"}, _zero),
    ("/torch/amp/grad_scaler.py", {"<genexpr>", "_maybe_opt_step"}, _zero),
    ("/torch/amp/grad_scaler.py", {"get_scale", "state_dict"}, lambda _: struct.pack("f", 2**16)),
    ("/torch/distributed/utils.py", {"_verify_param_shape_across_processes"}, _as_sent),
    ("/torch/nn/parallel/distributed.py", {"_pre_forward"}, _order_of_buckets),
    (
        "/transformers/masking_utils.py",
        {
            *("_ignore_causal_mask_sdpa", "_ignore_bidirectional_mask_sdpa"),
            *("flash_attention_mask", "flex_attention_mask"),
        },
        _has_no_padding,
    ),
    (
        "/transformers/modeling_attn_mask_utils.py",
        {"_ignore_causal_mask_sdpa", "_prepare_4d_attention_mask_for_sdpa"},
        _has_no_padding,
    ),
    ("/transformers/masking_utils.py", {"find_packed_sequence_indices"}, _is_one_sequence),
    (
        GENERATION,
        {"_has_unfinished_sequences", "__call__", "_sample", "_beam_search"},
        _has_finished,
    ),
    # These look for something to warn of.
    (GENERATION, {"generate", "_prepare_special_tokens"}, _zero),
    ("/transformers/generation/logits_process.py", {"__init__"}, _zero),
    ("/transformers/modeling_utils.py", {"warn_if_padding_and_no_attention_mask"}, _zero),
]
