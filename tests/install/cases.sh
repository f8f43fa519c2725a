# shellcheck shell=bash
# Sourced by the scripts whose cases are functions named case_NAME.

# refuses TEXT COMMAND...: the command fails, and says TEXT.
refuses() {
  local output
  if output=$("${@:2}" 2>&1); then return 1; fi
  echo "$output"
  [[ $output == *"$1"* ]]
}

# run_cases NAME...: shows the output of those that fail, and ends with the line that .ci/run reads.
run_cases() {
  local name started passed=0 failed=0
  set +e
  for name in "$@"; do
    started=$SECONDS
    (
      set -e
      "case_$name"
    ) >log 2>&1
    # shellcheck disable=SC2181 # As a condition, the case would go on after a failed command.
    if (($? == 0)); then
      passed=$((passed + 1))
      echo "ok: $name ($((SECONDS - started)) s)"
    else
      failed=$((failed + 1))
      cat log
      echo "FAILED: $name"
    fi
  done
  echo "$passed passed, $failed failed"
  ((failed == 0))
}
