# Tests check the pages against the examples that they quote.
exports_files(
    glob(["*.md"]),
    visibility = ["//tests:__subpackages__"],
)
