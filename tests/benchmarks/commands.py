"""Time and peak memory of each command on a small and a large input: `python -m tests.benchmarks.commands [N N]`.

N is the number of pairs a subset. Needs a Unix system.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

SCORE = "--data lmdb --recognizer crnn-lite"
COMMANDS = [
    "--help",
    "list",
    "data synth pairs --count {n}",
    "data import pairs/train made",
    "data export lmdb folders",
    "data info lmdb",
    f"run-all {SCORE} --method bicubic --method srcnn",
    f"run-all {SCORE} --method bicubic --method srcnn --no-timing",
    f"verify {SCORE} --method bicubic",
    "report",
    "report --row srcnn --published tatt",
    "compare srcnn bicubic",
    "check tsrn",
    "upscale pairs/train/lr --method srcnn",
    "train srcnn --data made --recipe bundled --set samples={n}",
    "robustness --data single --recognizer crnn-lite --method bicubic --degradation noise",
    "ablate tsrman-depth --no-training --no-timing",
]
EVALUATE = "import harness; harness.evaluate('srcnn', 'lmdb', recognizers='crnn-lite').summary"
PREPARE = """
from pathlib import Path
from harness.data import dataset
from tests.support import entries, write_lmdb
for subset in dataset.load(None).subsets:
    pairs = entries(subset.take([i % len(subset) for i in range({n})]))
    write_lmdb(Path({folder!r}, "lmdb", subset.name), pairs)
    single = {{key.replace(b"_hr", b""): value for key, value in pairs.items() if b"_lr" not in key}}
    write_lmdb(Path({folder!r}, "single", subset.name), single)
"""


def measure(arguments, folder):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, errors.decode()
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main(*sizes):
    rows = {command: [] for command in (*COMMANDS, "harness.evaluate")}
    for n in sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(["-c", PREPARE.format(n=n, folder=folder)], Path(__file__).parents[2])
            for command in COMMANDS:
                rows[command] += measure(["-m", "harness", *command.format(n=n).split()], folder)
            rows["harness.evaluate"] += measure(["-c", EVALUATE], folder)
    headers = [f"{unit} at {n}" for n in sizes for unit in ("s", "MB")]
    print(tabulate([[command, *figures] for command, figures in rows.items()], headers, floatfmt=".1f"))


if __name__ == "__main__":
    main(*sys.argv[1:] or (10, 1000))
