# Written by make_snapshots.py, with PyTorch 2.10 on a stand-in driver of 8 GiB.
filegroup(
    name = "kinds",
    srcs = glob(["*.pickle.gz"]) + ["truth.csv"],
    visibility = ["//tests:__subpackages__"],
)
