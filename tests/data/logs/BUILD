# The tf219 and log_memory files were written by TensorFlow 2.19.1. The others
# are generated, in the wording of other versions.
filegroup(
    name = "logs",
    srcs = glob(["*.gz"]),
    visibility = ["//tests:__subpackages__"],
)
