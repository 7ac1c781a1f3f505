"""Runs statements on the caller's `snowflake.connector` connection, of version 4 or 5."""

import decimal
import glob
import os
import re
from typing import Any

from snowflake.connector import SnowflakeConnection, errors

from snowplan._errors import BadRequest, Unavailable
from snowplan._native import Refused

Rows = tuple[list[str], list[list[str | None]]]

# Snowflake's codes for a login or a session. Unlike its others, they come with no query id.
_SESSION_CODES = range(390000, 400000)


class Session:
    def __init__(self, connection: SnowflakeConnection) -> None:
        self._connection, self.account = connection, connection.account
        if connection.is_closed():
            raise BadRequest("the connection is closed", "give one that is open")
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT CURRENT_TRANSACTION()")
                [(transaction,)] = cursor.fetchall()
        except errors.Error as error:
            raise Unavailable(f"cannot use the connection: {error}", "open another, and call again") from error
        if transaction is not None:
            raise BadRequest(
                "the connection has an open transaction, which a load would commit",
                "commit it or roll it back, and call again",
            )

    def database(self, named: str | None) -> str | None:
        return named or self._connection.database

    def execute(self, sql: str, parameters: list[str]) -> Rows:
        with self._connection.cursor() as cursor:
            try:
                # The connection's own style would take each % in the SQL for a mark, and paste the values in.
                cursor.execute(sql, parameters or None, _force_qmark_paramstyle=True)  # type: ignore[call-overload]
            except errors.Error as error:
                # Any other error is the driver's own, and says nothing of what became of the statement.
                if error.errno > 0 and (error.sfqid or error.errno in _SESSION_CODES):
                    raise Refused(error.raw_msg or str(error), f"{error.errno:06}", error.sfqid) from error
                raise
            return [each.name for each in cursor.description], [list(map(_text, row)) for row in cursor.fetchall()]

    def upload(self, sql: str, folder: os.PathLike[str], names: list[str]) -> Rows:
        """Sends the files in `folder`, in place of the path in the statement."""
        pattern = f"{glob.escape(os.fspath(folder))}/*".replace("\\", "\\\\").replace("'", "\\'")
        try:
            columns, rows = self.execute(re.sub("'file://[^']*'", lambda _: f"'file://{pattern}'", sql, count=1), [])
        except (errors.Error, OSError) as error:
            # Files on a temporary stage are seen by no one, so the session can be cleaned up as after a refusal.
            raise Refused(f"the upload failed: {error}", "", None) from error
        results = [dict(zip(map(str.lower, columns), row, strict=True)) for row in rows]
        stored = {result["target"] for result in results if result["status"] == "UPLOADED"}
        if stored != set(names):
            raise Refused(f"the driver uploaded {len(stored)} of {len(names)} files", "", None)
        return ["target", "status"], [[name, "UPLOADED"] for name in names]

    def interrupt(self) -> None:
        """The driver gives a statement's id only once it has ended, so this goes by the session."""
        self.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({int(self._connection.session_id)})", [])


def _text(cell: Any) -> str | None:
    """As Snowflake sends it. The planner asks only for text, numbers and booleans."""
    if isinstance(cell, bool):
        return str(int(cell))
    if isinstance(cell, decimal.Decimal):
        return format(cell, "f")
    return None if cell is None else str(cell)
