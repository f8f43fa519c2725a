# shellcheck shell=bash disable=SC2154 # tests/install/run sets $root and $tools.
# The cases for the set-up, on two small libraries and a server of their own.

sha256_of() { sha256sum <"$1" | cut -d' ' -f1; }

# Leaves us in a new folder, on what looks like Ubuntu, with $server serving that folder.
set_up_libraries() {
  cd "$(mktemp -d -p .)" || return
  mkdir -p bin mirror upstream library-1/include
  echo header >library-1/include/library.h
  echo licence >library-1/LICENSE
  tar czf upstream/v1.tar.gz library-1
  cp upstream/v1.tar.gz mirror/same.tar.gz
  tar czf upstream/flat.tar.gz -C library-1 .
  tar cf mirror/repacked.tar library-1

  "$tools/python" -u -m http.server --bind 127.0.0.1 0 >server.log &
  server_pid=$!
  trap 'kill "$server_pid"' EXIT
  until server=$(grep -o 'http://127.0.0.1:[0-9]*' server.log); do
    kill -0 "$server_pid" && sleep 0.1 || return
  done
  echo "same trixie same.tar.gz $(sha256_of mirror/same.tar.gz) $server/upstream/v1.tar.gz" >list
  echo "repacked trixie repacked.tar $(sha256_of mirror/repacked.tar)" \
    "$server/upstream/flat.tar.gz $(sha256_of upstream/flat.tar.gz)" >>list

  printf '#!/bin/sh\ntouch %q/apt-was-called\necho %s/ubuntu/\n' "$PWD" "$server" >bin/apt-get
  chmod +x bin/apt-get
  export PATH=$PWD/bin:$PATH BFC_DEPS=$PWD/deps no_proxy=127.0.0.1
  unset BFC_SOURCES
}

fetch() { "$root/tools/fetch_sources" list; }

fetches_both() {
  fetch
  diff -r library-1 deps/src/same
  diff -r library-1 deps/src/repacked
}

case_sources_from_folder() {
  set_up_libraries
  cp upstream/flat.tar.gz mirror/repacked.tar
  mv mirror 'a folder'
  BFC_SOURCES='a folder' fetches_both
  [ ! -e apt-was-called ]
}

case_sources_from_mirror() {
  set_up_libraries
  rm -r upstream
  BFC_SOURCES=$server/mirror/ fetches_both
  [ ! -e apt-was-called ]
}

case_sources_from_upstream() {
  set_up_libraries
  rm -r mirror
  fetches_both
  rm -r upstream deps/archives
  fetch
}

case_sources_refused() {
  set_up_libraries
  BFC_SOURCES=$server/wrong refuses "cannot get $server/wrong/same.tar.gz" fetch
  echo >>mirror/same.tar.gz
  BFC_SOURCES=mirror refuses 'mirror/same.tar.gz is not the pinned archive' fetch
  [ ! -e deps/src/same ]
  fetches_both
}

# tools/release runs the real programs.
case_any_conda() {
  mkdir only
  ln -s "$(command -v cat)" "$(command -v flock)" "$(command -v mkdir)" "$(command -v sed)" only
  unset MAMBA_EXE CONDA_EXE
  install_with() { (PATH=$PWD/only BFC_DEPS=$PWD/$1 conda_env tool tool=1); }
  refuses 'micromamba-installation' install_with none
  local name
  for name in conda mamba micromamba; do
    printf '#!/bin/sh\necho %s >used\n' "$name" >"only/$name"
    chmod +x "only/$name"
    install_with "$name"
    [ "$(cat used)" = "$name" ]
  done
}
