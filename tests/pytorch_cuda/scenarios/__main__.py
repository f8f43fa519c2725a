"""Usage: python -m scenarios NAME...  Leaves each one's result in NAME.json.

PyTorch is imported once, and each scenario is forked before anything has started CUDA.
"""

import json
import os
import sys
import traceback
from pathlib import Path

from scenarios import SCENARIOS, driver, import_all

import_all()

for name in sys.argv[1:] or SCENARIOS:
    if (child := os.fork()) == 0:
        try:
            result = {"saw": SCENARIOS[name]()}
        except BaseException:
            result = {"error": traceback.format_exc()}
        result["violations"] = driver.stand_in_take_violations().decode()
        Path(f"{name}.json").write_text(json.dumps(result))
        os._exit(0)
    if status := os.waitpid(child, 0)[1]:
        Path(f"{name}.json").write_text(json.dumps({"error": f"wait status {status}"}))
