"""Puts messages, which are written for the shell and for TOML, in the terms of a Python caller."""

import json
import re
import tomllib

_SETTING = re.compile(r"""set `([^`]+)` (?:at the top of the request|under (\[(?:"[^"]*"|'[^']*'|[^\]])+\]))""")
_SECTION = re.compile(r"(?<![\w\"'])\[(source|deletes|snapshot|history|unchanged|variables)\]")
_ADDITION = re.compile(r'add `\{"(\w+)": ([^`]+)\}` to the request')
_ARGUMENTS = [
    (r"name its table, as in `snowplan load '?(.+?)'? --table (\w+)`.*", r'call snowplan.write("\1", "\2", key=…)'),
    (r"add --table NAME", "call snowplan.write"),
    (r"--force\b", "force=True"),
    (r"--mark-loaded\b", "mark_loaded=True"),
    (r"--and-later\b", "and_later=True"),
    (r"snowplan diff --run\b", "snowplan.diff(run=…)"),
    (r"--run\b", "run=…"),
    (r"snowplan runs\b", "snowplan.runs"),
    (r"--snowflake\b", "snowflake=True"),
    (r"--dialect (\w+)", r'dialect="\1"'),
    (r"--var (\w+)=VALUE", r'variables={"\1": VALUE}'),
    (r"--var\b", "variables"),
    (r"as in --only .*", "with only=[…]"),
    (r"--only\b", "only"),
    (r"--source( PATH| -)?(?!\w)", "the request's source"),
    (r"snowplan facts\b", "snowplan.facts"),
]


def of_data(text: str) -> str:
    return re.sub(r"<stdin>(\.\w+)?", "the data", text)


def of_advice(text: str, *, is_file: bool) -> str:
    """A request in a file takes its settings as TOML."""
    for flag, argument in _ARGUMENTS:
        text = re.sub(flag, argument, text)
    return of_data(text if is_file else _SECTION.sub(r'"\1"', _SETTING.sub(_as_dict, text)))


def as_keywords(advice: str) -> str:
    """For `write`, which takes a request's keys as keywords."""
    return _ADDITION.sub(r"pass `\1=\2`", advice)


def _as_dict(setting: re.Match[str]) -> str:
    try:
        added = tomllib.loads(f"{setting[2] or ''}\n{setting[1]}")
    except tomllib.TOMLDecodeError:
        return setting[0]
    return f"add `{_literal(added)}` to the request"


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    return str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
