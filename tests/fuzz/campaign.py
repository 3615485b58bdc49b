"""The loop that both fuzzers run, on the arguments ``SECONDS [FIRST_SEED]``."""

import faulthandler
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

HANG_SECONDS = 20


def run(prepare):
    """``prepare(folder)`` gives a function from dice to a name and a call to try."""
    faulthandler.enable()
    seed = int(sys.argv[2]) if len(sys.argv) > 2 else random.randrange(10**9)
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        draw_case, latest = prepare(Path(folder)), Path(folder, "seed")
        print(f"The latest seed is in {latest}", flush=True)
        end = time.monotonic() + float(sys.argv[1])
        while not outcomes or time.monotonic() < end:
            latest.write_text(str(seed))
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            name, attempt = draw_case(random.Random(seed))
            try:
                outcomes[attempt()] += 1
            except Exception as error:
                outcomes["FAILED"] += 1
                place = traceback.extract_tb(error.__traceback__)[-1]
                print(f"seed {seed}, {name!a}: {error!a:.150} at {place.filename}:{place.lineno}")
            seed += 1
        faulthandler.cancel_dump_traceback_later()
    print(dict(outcomes))
    sys.exit(outcomes["FAILED"] > 0)
