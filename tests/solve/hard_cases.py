"""Turns hard-cases.json into the table that hard_cases.h declares: hard_cases.py IN.json OUT.c"""

import json
import sys
from pathlib import Path

TYPES = {
    "float32": "KRYLITH_FLOAT",
    "float64": "KRYLITH_DOUBLE",
    "complex64": "KRYLITH_COMPLEX_FLOAT",
    "complex128": "KRYLITH_COMPLEX_DOUBLE",
}


def number(value):
    if isinstance(value, list):
        return f"{number(value[0])} + {number(value[1])} * I"
    if isinstance(value, bool):
        return str(int(value))
    return "NAN" if value == "nan" else repr(value)


def array(c_type, values):
    return f"(const {c_type}[]){{{', '.join(map(number, values))}}}"


def translate(case):
    """Returns the case's option setter and its row of the table."""
    name = case["name"]
    options = dict(case["options"])
    fields = {
        "name": f'"{name}"',
        "method": f"KRYLITH_{case['method'].upper()}",
        "type": TYPES[case["dtype"]],
        "rows": len(case["A"]),
        "columns": len(case["A"][0]),
        "a": array("scalar", [value for row in case["A"] for value in row]),
        "b": array("scalar", case["b"]),
        "set_options": name,
    }
    for key, c_type in (("x0", "scalar"), ("preconditioner", "double")):
        if key in options:
            fields[key] = array(c_type, options.pop(key))
    if "stop" in case:
        fields["stop"] = f"KRYLITH_STOP_{case['stop'].upper()}"
    else:
        fields["x"] = array("scalar", case["x"])
        fields["tolerance"] = number(case["tolerance"])
    body = "".join(f" options->{key} = {number(value)};" for key, value in options.items())
    setter = f"static void {name}(krylith_options *options) {{ (void)options;{body} }}"
    return setter, "{" + ", ".join(f".{key} = {value}" for key, value in fields.items()) + "},"


def main(source, target):
    setters, rows = zip(*map(translate, json.loads(Path(source).read_text())), strict=True)
    lines = ["#include <math.h>", '#include "hard_cases.h"', *setters]
    lines += ["const struct hard_case HARD_CASES[] = {", *rows, "{0}};", ""]
    Path(target).write_text("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
