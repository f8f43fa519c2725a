filegroup(
    name = "pytorch",
    srcs = glob([
        "*.csv",
        "*.gz",
    ]),
    visibility = ["//tests:__subpackages__"],
)
