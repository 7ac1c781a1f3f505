"""What the calls give back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """What a load did. For a pipeline it has the totals, with names joined by commas, and `loads` has each load's."""

    table: str
    """As the engine spells it."""
    mode: str
    run_id: str
    """The id in the staging table's name and in the record of runs."""
    account: str | None
    """The Snowflake account."""
    database: str | None
    """Its name on Snowflake. On DuckDB, its file's absolute path or `:memory:`."""
    rows_read: int
    inserted: int
    updated: int
    deleted: int
    duplicates: int
    """The rows that lost to another of the same key in the batch."""
    skipped: int
    """The rows that changed nothing: older than the live row, equal to it, or not wanted."""
    skipped_older: int | None = None
    """This and the next two are known in history, with `[unchanged]` and with remembered deletes."""
    skipped_unchanged: int | None = None
    skipped_deleted_before: int | None = None
    rejected: int
    """The rows set aside as bad."""
    children_inserted: int | None = None
    """The rows added to the table's children. This and the next are known if the load may have changed any."""
    children_deleted: int | None = None
    added_columns: list[str]
    widened_columns: list[str]
    lacked_columns: list[str]
    """The live columns that the batch did not fill."""
    left_out_columns: list[str]
    """The batch's columns that were not loaded."""
    warnings: list[str]
    """What a person should act on. A healthy run has none."""
    warning_codes: list[str]
    """A name for each warning, which never changes."""
    notes: list[str]
    """What the data showed, and what was left out or skipped, where nothing is to be done."""
    dry_run: bool = False
    """Nothing was changed: the counts and the columns say what the load would do."""
    is_change_log: bool = False
    """The rows are changes, so text calls the `duplicates` superseded."""
    loads: list[Report] = field(default_factory=list)
    """Empty unless the request was a pipeline."""

    def __str__(self) -> str:
        if self.loads:
            return "\n".join(map(str, self.loads))
        return f"{self._title()}: " + ", ".join(f"{count} {name}" for name, count in self._counts().items())

    def __repr__(self) -> str:
        counts = [f"{count} {name}" for name, count in self._counts().items() if count or name == "read"]
        warnings = [f"{len(self.warnings)} warning{'s' * (len(self.warnings) > 1)}"] * bool(self.warnings)
        return (
            f"<Report {f'of {len(self.loads)} loads' if self.loads else self._title()}: {', '.join(counts + warnings)}>"
        )

    def _repr_html_(self) -> str:
        from snowplan import _html

        rows = [[load._title(), *load._counts().values()] for load in self.loads or [self]]
        columns = {"added": self.added_columns, "widened": self.widened_columns, "lacked": self.lacked_columns}
        notes = [f"{label}: {', '.join(names)}" for label, names in columns.items() if names]
        return _html.table("", ["table", *self._counts()], rows, notes + [f"warning: {own}" for own in self.warnings])

    def _title(self) -> str:
        return f"{self.table} ({self.mode}{', dry run' if self.dry_run else ''})"

    def _counts(self) -> dict[str, int]:
        is_change_log = any(load.is_change_log for load in self.loads or [self])
        written = {"read": self.rows_read, "inserted": self.inserted, "updated": self.updated, "deleted": self.deleted}
        lost = "superseded" if is_change_log else "duplicates"
        return written | {lost: self.duplicates, "skipped": self.skipped, "rejected": self.rejected}


@dataclass(frozen=True, kw_only=True)
class Step:
    """One statement of a plan."""

    phase: str
    purpose: str
    sql: str
    only_if: str | None = None
    """A quick query that is sent first. If it gives no row, `sql` would change nothing, and is not sent."""
    hazards: list[str]
    publishes: bool
    """Whether readers see the new rows from this step on."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a request or a pipeline would do. It prints as `snowplan plan` does."""

    summary: str
    """One sentence for each load."""
    dialect: Literal["duckdb", "snowflake"]
    steps: list[Step] = field(repr=False)
    """In the order that they run."""
    text: str = field(repr=False)
    sql: str = field(repr=False)
    """A script."""
    markdown: str = field(repr=False)
    """For a pull request."""
    json: str = field(repr=False)
    """For `snowplan apply`."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Facts:
    """What a survey found: files, names, types and tags, and no cell value."""

    json: str = field(repr=False)
    """As `snowplan facts` prints it. Its format is the planner's own."""

    def __str__(self) -> str:
        return self.json


@dataclass(frozen=True, kw_only=True)
class Run:
    """A load that `record_runs` recorded. Its counts are as in a `Report`, and None if it failed."""

    run_id: str
    table: str
    mode: str
    outcome: Literal["loaded", "failed"]
    recorded_at: str
    """When it ended, by the engine's clock, as in `2026-01-02T03:04:05.678Z`."""
    elapsed_ms: int | None
    rows_read: int | None
    inserted: int | None
    updated: int | None
    deleted: int | None
    duplicates: int | None
    skipped: int | None
    rejected: int | None
    source: str | None
    """Where the request looks for its files."""
    file_count: int | None
    files: list[str]
    """The paths of the first 1,000."""
    added_columns: list[str]
    widened_columns: list[str]
    variables: dict[str, str]
    error_kind: str | None
    """This and the next two are as in the failure's `Error`."""
    error_code: str | None
    query_id: str | None
    error_table: str | None = None
    """The table whose load failed. Among loads that publish together it may be another than this one."""
    error_reason: str | None = None
    """What went wrong there, without any cell."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened during a load."""

    kind: Literal["surveying", "fetching", "reading", "planned", "step", "working", "uploading", "restarting"]
    message: str
    """In plain words."""
    done: int | None = None
    """Of `total`: the earlier steps, the bytes that are moved or read, or the percent of a statement."""
    total: int | None = None


def from_json(kind: type[_Result], values: dict[str, Any]) -> _Result:
    """Leaves out what the library has added since."""
    known = {each.name for each in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: value for name, value in values.items() if name in known})


def total(loads: Sequence[Report]) -> Report:
    sums: dict[str, Any] = {}
    for name in (each.name for each in fields(Report)):
        values = [getattr(load, name) for load in loads]
        if None in values:
            sums[name] = None
        elif isinstance(values[0], bool):
            sums[name] = all(values)
        elif isinstance(values[0], int):
            sums[name] = sum(values)
        elif isinstance(values[0], str):
            sums[name] = ", ".join(dict.fromkeys(values))
        elif name == "warning_codes":
            sums[name] = [code for codes in values for code in codes]
        else:
            sums[name] = [f"{load.table}: {item}" for load in loads for item in getattr(load, name)]
    sums["loads"] = list(loads)
    return Report(**sums)
