load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")

git_repository(
    name = "bfc",
    commit = "@COMMIT@",
    remote = "@URL@",
)

load("@bfc//third_party:deps.bzl", "bfc_deps")

bfc_deps()
