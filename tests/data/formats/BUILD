filegroup(
    name = "formats",
    srcs = glob(
        ["*"],
        exclude = [
            "BUILD",
            "README.md",
            "*.py",
        ],
    ),
    visibility = ["//tests:__subpackages__"],
)
