"""Runs one trial again and again in forked processes, each of which meets with an accident.

Usage: crashing.py kill|fill SUITE HOME. Prints a JSON line for each attempt's end and each finished step.
"""

import importlib
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

from tabunite.bench import chain
from tabunite.bench.cache.fingerprints import Code
from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Store
from tabunite.bench.results import database, history, views
from tabunite.bench.suite import load_suite

accident, suite_file, root = sys.argv[1], sys.argv[2], Path(sys.argv[3])
[[trial]] = chain.trial_groups(load_suite(suite_file, root))
code = Code()
for step in chain.metrics(trial).lineage():  # once, rather than in every attempt
    code.fingerprint(step.modules)
    list(map(importlib.import_module, step.modules))
importlib.import_module("torch._dynamo")


def say(**line):
    os.write(1, json.dumps(line).encode() + b"\n")


def attempt(on_file_event):
    """The exit status of a run that calls `on_file_event` before it changes anything in the store."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def hook(event, arguments):
        is_change = event in ("os.rename", "os.remove", "os.symlink", "shutil.rmtree") or (
            event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if is_change and str(root) in str(arguments[:2]):
            path = re.sub(r"[0-9a-f]{8,}|\d+", "#", str(arguments[0])).removeprefix(
                re.sub(r"[0-9a-f]{8,}|\d+", "#", str(root))
            )
            on_file_event(f"{event} {path}")
            if event == "os.rename" and path.endswith("/#.partial"):
                say(finished=path.split("/")[2])

    sys.addaudithook(hook)
    try:
        home = Home.open(root)
        store = Store(home, code=code)
        history.record(store, [history.score(store, trial)])
        views.add_table(home, "sample", store.get(chain.sample(trial)).folder / "sample.parquet")
        store.flush()
    except OSError as error:
        say(error=str(error))
        os._exit(1)
    os._exit(0)


def kill_at_every_moment():
    log = root.with_name("moments.txt")
    log.touch()

    def die_if_new(moment):
        if moment not in log.read_text().splitlines():
            log.write_text(f"{log.read_text()}{moment}\n")
            say(killed=moment)
            os.kill(os.getpid(), signal.SIGKILL)

    while attempt(die_if_new) == -signal.SIGKILL:
        pass


def fill_the_disk():
    """Each attempt has a little more room than the last, so each stage in turn runs out of it."""
    filler = root.with_name("filler")
    for room in (int(4096 * 1.25**power) for power in range(60)):
        filler.write_bytes(b"")
        filler.write_bytes(bytes(max(shutil.disk_usage(root.parent).free - room, 0)))
        if attempt(lambda moment: None) == 0:
            break
    filler.unlink()


{"kill": kill_at_every_moment, "fill": fill_the_disk}[accident]()
say(status=attempt(lambda moment: None), views=database.refresh(Home.open(root)))
