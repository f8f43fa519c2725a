#!/bin/bash
# libbfc.so must not leak its protobuf or abseil into a process that has others.
set -euo pipefail
# The pinned compiler's tools, as the system may have none.
PATH=$(dirname "$2"):$PATH
symbols=$(nm --dynamic --defined-only --format=just-symbols "$1")
grep -qx bfc_allocate <<<"$symbols"
if grep -v '^bfc_' <<<"$symbols"; then exit 1; fi
grep -qF 'soname: [libbfc.so.1]' <<<"$(readelf --dynamic "$1")"
