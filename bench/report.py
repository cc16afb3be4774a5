"""Tables and plots from saved records."""

import argparse
import importlib
import json

from . import tables


def report(arguments: argparse.Namespace) -> int:
    record, *later = (json.loads(path.read_text()) for path in arguments.json)
    for other in later:
        if other["machine"]["device"] != record["machine"]["device"]:
            raise ValueError("the records come from different devices")
        record["problems"] |= other["problems"]
        for section, rows in other["results"].items():
            record["results"].setdefault(section, {}).update(rows)
        for notes in ("left_out", "failures"):
            record[notes] += other[notes]
    print(tables.render(record, arguments.markdown))
    if arguments.plots:  # matplotlib is needed only here
        importlib.import_module("bench.plots").draw(record, arguments.plots)
    return 0
