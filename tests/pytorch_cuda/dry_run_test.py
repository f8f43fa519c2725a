"""`bfc dry-run` on the real CUDA build of PyTorch. The peaks are known by construction."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import bfc
import pytest
from bfc.dry_run import _cards
from conftest import Result, Shell

GIB = 1 << 30
# The other tests' stand-in must not be what answers.
ALONE = {"LD_PRELOAD": "", "LD_LIBRARY_PATH": ""}
HEAD = """import os, sys, torch
def gib(count): return torch.empty(int(count * 2**30), dtype=torch.uint8, device="cuda")
"""


def dry_run(shell: Shell, source: str, flags: str, arguments: str = "", status: int = 0) -> Result:
    script = shell.write(HEAD + textwrap.dedent(source).lstrip("\n"), "train.py")
    command = ["-m", "bfc", "dry-run", *flags.split(), script, *arguments.split()]
    return shell.call(sys.executable, *command, env=ALONE, status=status)


def answer_to(shell: Shell, source: str, flags: str = "--gpu 8GiB", arguments: str = "") -> Any:
    return json.loads(dry_run(shell, source, f"--json {flags}", arguments).stdout)


def test_values_that_are_only_shown_or_saved_raise_no_doubt(shell: Shell) -> None:
    source = """
        kept = gib(3)
        loss = torch.ones(4, device="cuda").mean()
        print(loss, loss.item())
        torch.save(kept[: 1 << 26].clone(), "best.pt")
        assert os.stat("best.pt").st_blocks < 8192 and not torch.load("best.pt", "cpu").any()
        del kept
        torch.cuda.reset_peak_memory_stats()
        print(["only"][loss.long().item()])
    """
    done = dry_run(shell, source, "--gpu rtx4090 --fail-on-oom --dump run.pickle")
    assert done.stdout.startswith("It fits on RTX4090-24GB, with 20.09 GiB to spare.\n")
    assert "PyTorch 2.10.0" in done.stdout and len(done.stdout.splitlines()) <= 30
    assert "3.00 GiB  train.py:2 gib" in done.stdout
    assert "tensor(0., device='cuda:0') 0.0" in done.stderr
    assert not (shell.directory / "best.pt").exists()
    assert shell.bfc("analyze", "run.pickle")["traces"][0]["peak_live_bytes"] // GIB == 3


def test_a_job_that_does_not_fit_has_the_peak_of_its_whole_run(shell: Shell) -> None:
    done = dry_run(
        shell, "a, b, c = gib(5), gib(5), gib(2)", "--json --gpu 8GiB --fail-on-oom", status=1
    )
    answer = json.loads(done.stdout)
    assert answer["verdict"] == "does_not_fit" and answer["reports"]
    assert answer["peak_allocated_bytes"] == answer["smallest_card_bytes"] == 12 * GIB


def test_within_the_margin_of_a_context_it_cannot_tell(shell: Shell) -> None:
    source = """
        card = torch.cuda.get_device_properties(0)
        assert (card.major, card.minor, card.multi_processor_count) == (7, 5, 40)
        gib(14.25)
    """
    answer = answer_to(shell, source, "--gpu t4")
    assert answer["verdict"] == "cannot_tell" and "context" in answer["doubts"][0]["why"]


def test_a_read_that_steers_is_named(shell: Shell) -> None:
    source = """
        print(torch.ones(1, device="cuda").item())
        if torch.ones(8, device="cuda").any():
            gib(2).zero_().add_(1)
        print(torch.ones(1, device="cuda").item())
    """
    answer = answer_to(shell, source)
    assert answer["verdict"] == "cannot_tell"
    assert [doubt["line"] for doubt in answer["doubts"]] == ["train.py:4"]
    assert "peaks at 2.00 GiB" in answer["doubts"][0]["why"]


def test_well_known_reads_are_answered_truly_in_one_run(shell: Shell) -> None:
    source = """
        import torch.distributed as dist
        from transformers import AutoModelForCausalLM, LlamaConfig

        sdpa, masks = torch.nn.functional.scaled_dot_product_attention, []
        def spy(*arguments, attn_mask, **options):
            masks.append(attn_mask is not None)
            return sdpa(*arguments, attn_mask=attn_mask, **options)
        torch.nn.functional.scaled_dot_product_attention = spy

        config = LlamaConfig(vocab_size=64, hidden_size=512, num_hidden_layers=1)
        model = AutoModelForCausalLM.from_config(config).cuda()
        tokens = torch.randint(64, (2, 8)).cuda()
        padded = torch.ones(2, 8, dtype=torch.long).triu().cuda()
        for mask in torch.ones_like(tokens), padded:
            assert model.generate(tokens, attention_mask=mask, max_new_tokens=3).shape == (2, 11)
        assert masks == [False] * 3 + [True] * 3

        model.save_pretrained("saved")

        dist.init_process_group("nccl")
        dist.new_group(backend="gloo")
        names = [None] * dist.get_world_size()
        dist.all_gather_object(names, "same")
        assert names == ["same"] * 4
        model = torch.nn.parallel.DistributedDataParallel(model)
        optimizer, scaler = torch.optim.AdamW(model.parameters()), torch.amp.GradScaler()
        for _ in range(3):
            with torch.autocast("cuda"):
                loss = model(tokens, labels=tokens, use_cache=False).loss
            if not torch.isfinite(loss):
                continue
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
    """
    done = dry_run(shell, source, "--json --gpu 8GiB --ranks 4")
    answer = json.loads(done.stdout)
    assert (answer["verdict"], answer["steps"]) == ("fits", 3) and "made up" not in done.stderr


def test_convolutions_run_and_their_workspace_is_named(shell: Shell) -> None:
    source = """
        images = torch.utils.data.TensorDataset(torch.ones(4, 3, 32, 32))
        model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8)).cuda()
        for (batch,) in torch.utils.data.DataLoader(images, 2, num_workers=1, pin_memory=True):
            with torch.autocast("cuda", torch.bfloat16):
                model(batch.cuda()).sum().backward()
    """
    answer = answer_to(shell, source)
    assert answer["verdict"] == "fits"
    assert [(d["line"], d["why"][:18]) for d in answer["doubts"]] == [
        ("train.py:7", "cuDNN's workspaces")
    ]


def test_a_script_that_fails_by_itself_gives_its_traceback(shell: Shell) -> None:
    done = dry_run(shell, "gib(1)\nopen('missing')", "--gpu 8GiB", status=2)
    assert "Traceback" in done.stderr and "failed at train.py:4: FileNotFound" in done.stderr


def test_a_peak_that_still_grows_when_time_runs_out_is_no_answer(shell: Shell) -> None:
    source = """
        import time
        kept, clock = [], time.monotonic
        while True:
            kept.append(gib(0.01))
            time.sleep(0.01)
            if len(kept) == 20:
                time.monotonic = lambda: clock() + 60
    """
    answer = answer_to(shell, source, "--gpu 80GiB")
    assert answer["verdict"] == "cannot_tell" and "still growing" in answer["doubts"][0]["why"]


def test_validation_that_was_not_reached_is_named(shell: Shell) -> None:
    source = """
        import time
        clock = time.monotonic
        with torch.no_grad():
            for _ in range(100):
                gib(1)
        time.sleep(0.5)
        for step in range(10**9):
            gib(1)
            if step == 1000:
                time.monotonic = lambda: clock() + 60
        with torch.no_grad():
            gib(9)
    """
    answer = answer_to(shell, source)
    assert (answer["verdict"], answer["doubts"][0]["line"]) == ("cannot_tell", "train.py:13")


def test_the_largest_number_fits_and_the_next_does_not(shell: Shell) -> None:
    flags = "--json --gpu 8GiB --largest 1:3"
    done = dry_run(shell, "gib(3 * int(sys.argv[1]))", flags, "{n}")
    assert json.loads(done.stdout)["largest"] == 2
    assert "{n} = 3: it runs out of memory" in done.stderr


@pytest.mark.parametrize(
    ("text", "name", "total"),
    [
        ("H100", "H100-80GB", None),
        ("NVIDIA GeForce RTX 4090", "RTX4090-24GB", None),
        ("a100_40gb", "A100-40GB", None),
        ("l4", "L4-24GB", None),
        ("16GB", "16GB", 16 * 10**9),
        ("1.5G", "1.5G", 3 * GIB // 2),
    ],
)
def test_cards_are_found_as_people_type_them(text: str, name: str, total: int | None) -> None:
    card = _cards.find(text)
    assert card.name == name and total in (None, card.total)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--gpu voodoo", "The cards are RTX3060-12GB, T4-16GB"),
        ("--gpu A100", "A100-40GB or A100-80GB"),
        ("--gpu t4 --largest 1:8", "needs {n}"),
        ("--gpu t4 --largest 8:1", "LOW:HIGH"),
        ("--gpu t4 --dump train.py", "would overwrite"),
        ("--gpu t4 torchrun", "--ranks N"),
    ],
)
def test_bad_usage_names_its_cause(shell: Shell, flags: str, message: str) -> None:
    assert message in dry_run(shell, "", flags, status=2).stderr


def symbols(which: str, *libraries: Path) -> set[str]:
    listing = subprocess.check_output(["nm", "-D", which, *libraries], text=True)
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines() if " " in line}


def test_every_import_from_cudas_libraries_has_a_stand_in_or_is_refused() -> None:
    folder = Path(sys.base_prefix, "lib")
    own = [path for name in ("torch", "c10", "caffe2") for path in folder.glob(f"lib{name}*.so")]
    theirs = [*folder.glob("libcu*.so.*[0-9]"), *folder.glob("libnccl.so.2")]
    imports = symbols("--undefined-only", *own)
    of_driver = {name for name in imports if name[:2] == "cu" and name[2].isupper()}
    imports = imports & symbols("--defined-only", *{p.resolve() for p in theirs}) | of_driver
    imports = {name for name in imports if name.lstrip("_").startswith(("cu", "nccl"))}
    assert len(imports) > 500
    left = imports - symbols("--defined-only", Path(bfc.__path__[0], "lib/libbfc_hollow.so"))
    # The installed libraries say their own versions, by which PyTorch chooses its kernels.
    assert left == {
        *("cublasLtGetVersion", "cudnnGetCudartVersion", "cudnnGetProperty", "cudnnGetVersion"),
        "ncclGetVersion",
    }


@pytest.mark.parametrize("cuda", [12, 13])
def test_the_card_is_described_in_nvidias_layout(shell: Shell, cuda: int) -> None:
    source = f"""
        #include <cuda_runtime_api.h>
        #include "adapters/hollow/card.h"
        using Ours = bfc::hollow::DeviceProperties<{cuda}>;
        #define SAME(ours, theirs) \\
          static_assert(offsetof(Ours, ours) == offsetof(cudaDeviceProp, theirs));
        SAME(total_bytes, totalGlobalMem) SAME(grid_shape, maxGridSize) SAME(major, major)
        SAME(multiprocessors, multiProcessorCount) SAME(l2_cache_bytes, l2CacheSize)
        SAME(threads_per_multiprocessor, maxThreadsPerMultiProcessor)
        SAME(shared_bytes_per_multiprocessor, sharedMemPerMultiprocessor)
        SAME(shared_bytes_per_block_on_request, sharedMemPerBlockOptin)
        SAME(blocks_per_multiprocessor, maxBlocksPerMultiProcessor)
        static_assert(sizeof(Ours) == sizeof(cudaDeviceProp));
        static_assert(offsetof(bfc::hollow::KernelAttributes, registers) ==
                      offsetof(cudaFuncAttributes, numRegs));
    """
    headers = Path(os.environ["BFC_DEPS"], f"cuda-{cuda}-headers/targets/x86_64-linux/include")
    folders = [f"-isystem{headers}", f"-I{Path(__file__).parents[2]}"]
    shell.call("c++", "-std=c++20", "-fsyntax-only", *folders, shell.write(source, "same.cc"))
