"""Plans a load with snowplan's planner component and the `wasmtime` package, and prints the plan as JSON."""

import argparse
import json
import sys
import tomllib
from pathlib import Path
from typing import Any

from wasmtime import Engine, Store
from wasmtime.component import Component, Linker, Record, Variant

INTERFACE = "snowplan:planner/planner@2.0.0"
# snowplan's JSON leaves these out where they are empty.
OPTIONAL = {
    *("advice", "code", "columns", "condition", "confidential", "counters", "differences", "expectations"),
    *("explanation", "header", "line_break", "load", "only_if", "output", "parameters", "records", "rules"),
    *("sheet", "stale_on", "suggestions", "warnings"),
}


class Planner:
    def __init__(self, path: Path) -> None:
        self.engine = Engine()
        self.component = Component(self.engine, path.read_bytes())

    def call(self, name: str, *arguments: object) -> Any:
        """Calls a function of wit/planner/planner.wit. The linker is empty, since the planner imports nothing."""
        store = Store(self.engine)
        instance = Linker(self.engine).instantiate(store, self.component)
        index = instance.get_export_index(store, name, instance.get_export_index(store, INTERFACE))
        function = instance.get_func(store, index) if index else None
        if function is None:
            sys.exit(f"the component has no {name} in {INTERFACE}; use snowplan's host/planner.wasm")
        result = function(store, *arguments)
        # A result is tagged only if its two cases have the same type in Python.
        if not isinstance(result, Variant):
            return result
        payload: Any = result.payload
        if result.tag != "ok":
            sys.exit(f"{payload.kind}: {payload.message}\n  help: {payload.advice}")
        return payload


def record(**fields: object) -> Record:
    value = Record()
    vars(value).update({name.replace("_", "-"): field for name, field in fields.items()})
    return value


def saved(value: object) -> Any:
    """Gives WIT values the shape of a saved plan, where a step holds its statement's fields itself."""
    if isinstance(value, list):
        return [saved(item) for item in value]
    if not isinstance(value, Record):
        return value
    fields: dict[str, Any] = {}
    for name, field in vars(value).items():
        key = name.replace("-", "_")
        match key:
            case "statement":
                fields |= saved(field)
            case "parameters":
                fields[key] = [parameter(own) for own in field]
                for copies in vars(value)["uploads"]:
                    fields[key] += [{"kind": "copying", "arguments": [copies.sql]}, *map(parameter, copies.files)]
            case "stale_on":
                fields[key] = [own.payload or own.tag.replace("sample-failed", "hope") for own in field]
            case "counters":
                fields[key] = [saved(own) | {"name": own.name.replace("-", "_")} for own in field]
            case "value" if hasattr(value, "reason"):
                fields[key] = {"settled" if isinstance(field, str) else "choices": field}
            case "data_type":
                fields["type"] = field
            case "uploads":
                pass
            case _:
                fields[key] = saved(field)
    return {key: field for key, field in fields.items() if key not in OPTIONAL or not is_empty(field)}


def is_empty(field: object) -> bool:
    return not any(field.values()) if isinstance(field, dict) else field is None or field is False or field == []


def parameter(value: Any) -> dict[str, Any]:
    """A saved plan has a kind and texts for each."""
    kind, payload = value.tag, value.payload
    match kind:
        case "folder":
            return {"kind": kind}
        case "rows":
            arguments = [str(payload.start), str(payload.end)]
        case "clean-copy":
            arguments = [payload.path, compact(payload.format)]
        case "joined-copy":
            arguments = [compact(payload.format), *payload.paths]
        case "count" | "elapsed-ms":
            kind, arguments = "outcome", [(payload or kind).replace("-", "_")]
        case _:
            arguments = [payload]
    return {"kind": kind, "arguments": arguments}


def compact(value: Record) -> str:
    return json.dumps(saved(value), separators=(",", ":"), ensure_ascii=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("component", type=Path, help="host/planner.wasm")
    parser.add_argument("request", type=Path, help="a request in TOML")
    parser.add_argument("--dialect", default="snowflake")
    parser.add_argument("--facts", type=Path, help="saved by `snowplan facts`; without them the planner assumes")
    parser.add_argument("--run-id", default="0" * 32)
    options = parser.parse_args()

    request = json.dumps(tomllib.loads(options.request.read_text("utf-8")))
    context = record(dialect=options.dialect, run_id=options.run_id, borrowed=False, dry_run=False, pins_files=True)
    planner = Planner(options.component)
    if options.facts:
        facts = options.facts.read_text("utf-8")
    else:
        # A survey that may look at nothing asks nothing, and gives its facts at once.
        facts = planner.call("survey", context, request, "nothing", None)
    plan = saved(planner.call("compile", context, [record(request=request, facts=facts)]))
    sys.stdout.buffer.write(json.dumps(plan, indent=2, ensure_ascii=False).encode() + b"\n")


if __name__ == "__main__":
    main()
