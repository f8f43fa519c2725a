"""Runs clang-tidy on the named sources, in parallel. Run it through tools/lint.

A file that passed is not checked again until its flags, the configuration, or the
contents of the file or of anything that it includes change.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEPS = Path(os.environ["BFC_DEPS"])
CLANG_TIDY = DEPS / "tidy/bin/clang-tidy"
PASSED = DEPS / "tidy-passed"

# Bazel's flags that name outputs, or that clang does not know.
DROPPED = ("-MD", "-fno-canonical-system-headers", "-frandom-seed=")
DROPPED_WITH_VALUE = ("-MF", "-o", "-c")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def bazel(command: str, *arguments: str) -> str:
    return output_of(
        "./bazelw", command, "--noshow_progress", "--ui_event_filters=-info", *arguments
    )


def flags_from_bazel() -> dict[str, list[str]]:
    """The flags of every source that Bazel compiles, usable from the checkout's root."""
    # By name, since //... would leave out the targets tagged manual.
    targets = bazel("query", 'kind("cc_(binary|library|test) rule", //...)').split()
    prerequisites = "--output_groups=compilation_prerequisites_INTERNAL_"
    bazel("build", "--show_result=0", prerequisites, *targets)
    execution_root = Path(bazel("info", "execution_root").strip())
    homes = {"external": execution_root.parents[1], "bazel-out": execution_root}
    query = f'mnemonic("CppCompile", set({" ".join(targets)}))'
    graph = json.loads(bazel("aquery", "--output=jsonproto", "--include_artifacts=false", query))
    flags_of = {}
    for action in graph["actions"]:
        arguments = action["arguments"]
        flags = []
        for previous, flag in zip(arguments, arguments[1:], strict=False):
            if flag.startswith(DROPPED) or {previous, flag} & set(DROPPED_WITH_VALUE):
                continue
            option = "-I" if flag.startswith("-I") else ""
            path = flag.removeprefix(option)
            home = homes.get(path.partition("/")[0])
            flags.append(f"{option}{home}/{path}" if home else flag)
        flags_of[arguments[arguments.index("-c") + 1]] = flags
    return flags_of


def flags_outside_bazel(source: str) -> list[str]:
    """Asks the `compile_flags` script beside a source that needs an optional install."""
    script = Path(source).parent / "compile_flags"
    standard = "-std=c11" if source.endswith(".c") else "-std=c++20"
    flags = [standard, "-I.", "-Iadapters/c"]
    return flags + shlex.split(output_of(script, source)) if script.exists() else flags


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def fingerprint(source: str, flags: list[str]) -> str:
    rule = output_of("gcc", "-M", "-MT", "", *flags, source)
    inputs = shlex.split(rule.replace("\\\n", " ").partition(":")[2])
    inputs += [".clang-tidy", __file__, str(DEPS / "tidy.installed")]
    # Without the directories, which differ from one clone to the next.
    settings = [flag for flag in flags if "/execroot/" not in flag and "/external/" not in flag]
    return hashlib.sha256(repr([source, settings, *map(digest, inputs)]).encode()).hexdigest()


def passes(source: str, flags: list[str]) -> bool:
    try:
        stamp = PASSED / fingerprint(source, flags)
    except subprocess.CalledProcessError:
        return False  # The compiler has said why.
    if stamp.exists():
        return True
    command = [str(CLANG_TIDY), "--quiet", source, "--", *flags, "-Wthread-safety"]
    result = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main(sources: list[str]) -> int:
    PASSED.mkdir(exist_ok=True)
    known = flags_from_bazel()
    flags = [known.get(source) or flags_outside_bazel(source) for source in sources]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(passes, sources, flags))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return 0 if clean == len(sources) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError as error:
        sys.exit(f"clang-tidy did not run: {error}")
