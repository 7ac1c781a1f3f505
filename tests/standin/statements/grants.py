"""GRANT and SHOW GRANTS. Privileges are recorded, never enforced, and every role is taken to exist."""

import re

from standin import errors
from standin.catalog.objects import Object
from standin.catalog.session import Session
from standin.query.program import Program, Result
from standin.syntax.cursor import Cursor, Name
from standin.values.temporal import Moment
from standin.values.types import LTZ, TEXT

_PRIVILEGES = {
    "ACCOUNT": ("APPLY TAG", "APPLY MASKING POLICY"),
    "WAREHOUSE": ("USAGE",),
    "DATABASE": ("USAGE", "CREATE SCHEMA"),
    "SCHEMA": ("USAGE", "CREATE TABLE", "CREATE STAGE", "CREATE FILE FORMAT"),
    "TABLE": ("SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "EVOLVE SCHEMA"),
    "STAGE": ("USAGE", "READ", "WRITE"),
    "FILE FORMAT": ("USAGE",),
    "INTEGRATION": ("USAGE",),
    "TAG": ("APPLY",),
    "MASKING POLICY": ("APPLY",),
}
_EVERY = sorted({"OWNERSHIP", *(each for known in _PRIVILEGES.values() for each in known)}, key=len, reverse=True)
_COLUMNS = ("privilege", "granted_on", "name", "granted_to", "grantee_name", "grant_option", "granted_by")


def _role(cursor: Cursor, kind: str | None) -> str:
    """A database role is known by its database and its name, with a dot between."""
    role = ".".join(cursor.name()) if kind and "DATABASE" in kind else cursor.identifier()
    if role.upper().startswith("MISSING"):
        raise errors.missing("ROLE", role)
    return role


def _object(session: Session, kind: str, name: Name) -> Object:
    """What has no entry in the catalog gets one when a grant first names it."""
    if kind in ("ACCOUNT", "WAREHOUSE", "ROLE", "DATABASE ROLE"):
        return session.account.principals.setdefault((kind, name), Object(name=name))
    return session.get("STORAGE INTEGRATION" if kind == "INTEGRATION" else kind, name)


def grant(program: Program, cursor: Cursor) -> Result:
    session = program.session
    if kind := cursor.accept("ROLE", "DATABASE ROLE"):
        privileges = ["USAGE"]
    else:
        privileges = [] if cursor.accept("ALL PRIVILEGES", "ALL") else cursor.separated(lambda: cursor.expect(*_EVERY))
        cursor.expect("ON")
        kind = cursor.accept(*_PRIVILEGES) or "TABLE"
    with session.account.lock:
        item = _object(session, kind, () if kind == "ACCOUNT" else cursor.name())
        role = _role(cursor, cursor.expect("TO DATABASE ROLE", "TO ROLE", "TO"))
        if privileges == ["OWNERSHIP"]:
            if not cursor.accept("COPY CURRENT GRANTS") and item.grants:
                raise errors.compilation("003036", "Dependent grant of privilege exists.", "23001")
            cursor.end()
            item.owner = role
            return Result.status()
        cursor.end()
        known = _PRIVILEGES.get(kind, ("USAGE",))
        if kind == "STAGE":
            known = ("USAGE",) if "URL" in item.options else ("READ", "WRITE")
        if wrong := set(privileges) - set(known):
            raise errors.compilation("003008", f"Invalid object type '{kind}' for privilege '{min(wrong)}'.", "42601")
        item.grants |= {(privilege, role) for privilege in privileges or known}
    return Result.status()


def _shown(name: Name) -> str:
    return ".".join(
        part if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", part) else '"' + part.replace('"', '""') + '"' for part in name
    )


def show(program: Program, cursor: Cursor) -> Result:
    session, role = program.session, None
    with session.account.lock:
        if cursor.accept("ON"):
            kind = cursor.expect(*_PRIVILEGES)
            items = [(kind, _object(session, kind, () if kind == "ACCOUNT" else cursor.name()))]
        else:
            role = _role(cursor, cursor.expect("TO DATABASE ROLE", "TO ROLE"))
            with session.account.lock:
                every = session.account.objects | session.account.principals
            items = [(kind.removeprefix("STORAGE "), item) for (kind, _), item in every.items()]
    cursor.end()
    rows = [
        (
            Moment("timestamp_ltz", item.created // 10**6 * 10**6),
            privilege,
            kind.replace(" ", "_"),
            _shown(item.name or ("STANDIN",)),
            "DATABASE_ROLE" if "." in grantee else "ROLE",
            grantee,
            str(privilege == "OWNERSHIP").lower(),
            item.owner,
        )
        for kind, item in items
        for privilege, grantee in sorted({("OWNERSHIP", item.owner), *item.grants})
        if grantee and role in (None, grantee)
    ]
    return Result.of({"created_on": LTZ} | dict.fromkeys(_COLUMNS, TEXT), rows)
