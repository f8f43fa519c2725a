#!/bin/bash
# Usage: check_page.sh PAGE FILE...
# Each FILE is an example's source, or its program. Checks that the page shows
# what every program prints, and no line of C or C++ that is not in a source.
set -euo pipefail
page=$1
shift

status=0
sources=()
for file in "$@"; do
  if [[ $file == *.cc || $file == *.c ]]; then
    sources+=("$file")
    continue
  fi
  output=$("$file")
  if [[ $(<"$page") != *$'```text\n'"$output"$'\n```'* ]]; then
    printf '%s does not show what %s prints:\n%s\n' "$page" "$file" "$output"
    status=1
  fi
done

# shellcheck disable=SC2016
while read -r line; do
  grep -qF -- "$line" "${sources[@]}" && continue
  echo "$page shows code that no example has: $line"
  status=1
done < <(sed -n '/^```c\(pp\)\?$/,/^```$/{/^```/!p}' "$page")
exit "$status"
