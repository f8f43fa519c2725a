#!/bin/bash
# Usage: make_wheel.sh ZIPPER WHEEL FILE...
# Packs the files as the package bfc. The version and tag come from WHEEL's name.
set -euo pipefail
zipper=$PWD/$1
wheel=$PWD/$2
shift 2
IFS=- read -r _ version tag <<<"$(basename "$wheel" .whl)"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
for file; do
  case $file in
    adapters/python/bfc/*) mode=644 place=${file#adapters/python/} ;;
    third_party/licenses/*) mode=644 place=bfc/licenses/${file##*/} ;;
    adapters/python/glue/*) mode=644 place=bfc/${file#adapters/python/glue/} ;;
    *.h) mode=644 place=bfc/include/bfc/${file##*/} ;;
    *.so) mode=755 place=bfc/lib/${file##*/} ;;
    *) mode=755 place=bfc/bin/bfc ;;
  esac
  install -D -m "$mode" "$file" "$stage/$place"
done
cd "$stage"

info=bfc-$version.dist-info
mkdir "$info"
cat >"$info/METADATA" <<END
Metadata-Version: 2.1
Name: bfc
Version: $version
Summary: A best-fit-with-coalescing allocator for PyTorch tensors and NumPy arrays
Requires-Python: >=3.10
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
END
cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: bfc
Root-Is-Purelib: false
Tag: $tag
END
cat >"$info/entry_points.txt" <<END
[console_scripts]
bfc = bfc.__main__:main
END

mapfile -t files < <(find bfc "$info" -type f | LC_ALL=C sort -t/ -k1,1 -k2)
for file in "${files[@]}"; do
  digest=$(sha256sum "$file" | cut -c-64 | tr a-f A-F | basenc -d --base16 | basenc --base64url)
  echo "$file,sha256=${digest%=},$(stat -c %s "$file")"
done >"$info/RECORD"
echo "$info/RECORD,," >>"$info/RECORD"
"$zipper" cC "$wheel" "${files[@]}" "$info/RECORD"
