"""The control API, through which tests watch and disturb the server."""

import threading
import uuid

from standin import errors
from standin.catalog.session import Session
from standin.statements.context import switch
from standin.syntax.cursor import parse_name
from standin.wire import queries
from standin.wire.faults import Fault
from standin.wire.state import Json, Request, State
from standin.wire.storage.grants import CLOUDS


def log(state: State, request: Request) -> Json:
    user = state.user(request.arguments["user"])
    counts = {name: user.counts[name] for name in ("logouts", "renewals", "heartbeats", "aborts", "open_sessions")}
    stored = {"uploads": list(user.uploads), "open_uploads": user.counts["open_uploads"]}
    return stored | {
        "logins": list(user.logins),
        "statements": list(user.statements),
        "requests": list(user.requests),
        **counts,
    }


def faults(state: State, request: Request) -> Json:
    user, pending = state.user(request.body["user"]), [Fault(**each) for each in request.body["faults"]]
    with state.lock:
        user.faults, user.numbering = pending, {}
    return {"success": True}


def storage(state: State, request: Request) -> Json:
    if request.body.get("cloud", "s3") not in CLOUDS:
        raise ValueError(f"the cloud must be one of {CLOUDS}")
    state.user(request.body["user"]).storage = request.body
    return {"success": True, "origin": state.storage_origin}


def held(state: State, request: Request) -> Json:
    return {"held": len(state.user(request.arguments["user"]).holds)}


def release(state: State, request: Request) -> Json:
    holds = state.user(request.body["user"]).holds
    with state.lock:
        while holds:
            holds.pop().set()
    return {"success": True}


def idle(state: State, request: Request) -> Json:
    user = state.user(request.body["user"])
    with state.lock:
        sessions = {login.session for login in state.tokens.values() if login.user is user}
    for session in sessions:
        with session.busy:
            session.rollback()
    return {"success": True}


def sql(state: State, request: Request) -> Json:
    session, database = Session(state.account, "CONTROL"), request.body.get("database")
    session.parameters["TIMEZONE"] = "UTC"
    if database and not (switch(session, "DATABASE", (database,)) or switch(session, "DATABASE", parse_name(database))):
        return queries.reply(errors.missing("DATABASE", database), str(uuid.uuid4()), session.timezone)
    outcome = queries.outcome_of(session, request.body["sql"], {}, threading.Event())
    session.close()
    return queries.reply(outcome, str(uuid.uuid4()), session.timezone)
