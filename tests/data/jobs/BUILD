filegroup(
    name = "jobs",
    srcs = glob(["*.pickle.gz"]),
    visibility = ["//tests:__subpackages__"],
)
