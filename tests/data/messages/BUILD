# The logs are generated in each program's wording, with invented figures. The
# snapshots were written by PyTorch 2.10's own allocator on a stand-in for a GPU
# of 8 GiB, each by a few lines that provoke one cause.
filegroup(
    name = "messages",
    srcs = glob([
        "*.log",
        "*.pickle.gz",
    ]),
    visibility = ["//tests:__subpackages__"],
)
