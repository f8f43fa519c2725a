# The logs that docs/out-of-memory.md walks through. TensorFlow 2.19.1's
# allocator wrote the first; the others are generated in their framework's words.
filegroup(
    name = "logs",
    srcs = [
        "jax.log",
        "jax_verbose.log",
        "pytorch.log",
        "tensorflow.log.gz",
    ],
    visibility = ["//tests:__subpackages__"],
)
