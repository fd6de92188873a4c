"""The record of what the world's internet saw."""
import json

from layout import STATE


def log(kind, **fields):
    with open(STATE / "log", "ab", buffering=0) as file:
        file.write(json.dumps({"kind": kind, **fields}).encode() + b"\n")
