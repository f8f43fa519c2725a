# shellcheck shell=bash
# Sourced after deps.sh. The pinned compiler, whose programs need glibc 2.28 and nothing else.

target_cpu=${BFC_CPU:-$(uname -m)}
[[ $target_cpu == x86_64 || $target_cpu == aarch64 ]] ||
  stop "it builds for x86_64 or aarch64, as BFC_CPU says, and not for '$target_cpu'."
is_cross_build() { [ "$target_cpu" != "$(uname -m)" ]; }

# compiler_prefix CPU: the path of its programs, up to the "gcc" or "ar" at their end.
compiler_prefix() { echo "$BFC_DEPS/gcc-14.3-$1/bin/$1-conda-linux-gnu-"; }

# install_compiler CPU: x86_64 or aarch64, which need not be this machine's.
install_compiler() {
  local folder=$BFC_DEPS/gcc-14.3-$1 platform=linux-${1#x86_}
  conda_env "${folder##*/}" "gxx_impl_$platform=14.3.0" "sysroot_$platform=2.28" lld=21.1.8
  local tools=$folder/$1-conda-linux-gnu/bin
  [ ! -e "$tools/ld.lld" ] || return 0
  # conda's compiler would write its own folder into every program, as a place for libraries.
  sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/lib/gcc/*/*/specs
  ln -s ../../bin/ld.lld "$tools/ld.lld"
}

# compiler_flags CPU: what makes Bazel use it, a flag to a line.
compiler_flags() {
  printf -- '--repo_env=%s\n' "CC=$(compiler_prefix "$1")gcc" "AR=$(compiler_prefix "$1")ar" \
    "PATH=$BFC_DEPS/gcc-14.3-$1/$1-conda-linux-gnu/bin:/usr/bin:/bin" \
    BAZEL_LINKOPTS=-static-libgcc:-Wl,--exclude-libs,libstdc++.a BAZEL_LINKLIBS=-l%:libstdc++.a:-lm
}
