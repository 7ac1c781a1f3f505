//! What Snowflake's codes mean for a load, and what to do about them.

use std::error::Error;

use crate::session::{SessionError, SessionErrorKind as Kind};

pub(super) const SECOND_FACTOR: &str = "set passcode, or SNOWFLAKE_PASSCODE, to the current code of the user's second \
    factor; or set authenticator = \"externalbrowser\"; a service needs a key pair or a token";

/// Snowflake's message names the table, and the statement and transaction that hold it.
const LOCK_ADVICE: &str = "the transaction that the message names holds the lock: load again once it has ended. If it is of a \
    load that was killed, Snowflake rolls it back once it has been idle for five minutes; to end it sooner, find it with \
    SHOW LOCKS, and as its user or as ACCOUNTADMIN run SELECT SYSTEM$ABORT_TRANSACTION(<its id>)";

pub(super) fn settings(message: impl Into<String>, advice: impl Into<String>) -> SessionError {
    SessionError::new(Kind::Settings, message).with_advice(advice)
}

/// An error with its sources, which is where HTTP clients keep the useful part.
pub(super) fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(error.source(), |&cause| cause.source());
    chain.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

/// Snowflake's own refusal of a login or a statement.
pub(super) fn refusal(code: Option<&str>, message: Option<&str>) -> SessionError {
    let (kind, advice) = meaning(code.unwrap_or_default());
    let mut error = SessionError::new(kind, message.unwrap_or("Snowflake gave no reason").trim());
    error.code = code.map(str::to_owned);
    error.advice = advice.map(str::to_owned);
    error
}

/// Turns the reason why a statement's answer is missing into a warning that it may have run.
pub(super) fn unresolved(cause: SessionError, query_id: Option<String>) -> SessionError {
    let advice = match &query_id {
        Some(id) => format!("look up query {id} in Snowflake's query history before loading again"),
        None => "find the statement by its query tag in Snowflake's query history before loading again".to_owned(),
    };
    let message = format!("the statement may or may not have taken effect: {cause}");
    SessionError { kind: Kind::Unresolved, message, advice: Some(advice), code: cause.code, query_id }
}

pub(super) fn not_sent() -> SessionError {
    SessionError::new(Kind::Cancelled, "the statement was cancelled before it reached Snowflake")
}

fn meaning(code: &str) -> (Kind, Option<&'static str>) {
    let rejected = |advice| (Kind::Rejected, Some(advice));
    match code {
        "390104" | "390110" | "390111" | "390113" | "390114" | "390115" => {
            (Kind::Lost, Some("load again; if it recurs, check the session policy and whether someone ends sessions"))
        }
        "000604" => (Kind::Cancelled, None),
        "000630" => (
            Kind::Cancelled,
            Some("use a larger warehouse, or raise SNOWPLAN_STATEMENT_TIMEOUT_SECONDS and the warehouse's own limit"),
        ),
        // Too many wait for the lock, no wait is allowed, or the wait ran out.
        "000625" | "000626" | "000627" => (Kind::Unavailable, Some(LOCK_ADVICE)),
        "000606" => rejected("name a warehouse in the request or the connection, and grant the role USAGE on it"),
        "002003" | "002043" => rejected(
            "the object is missing or the role is not authorised to see it, and Snowflake does not say which: \
             check the name and the role's grants",
        ),
        "003001" => rejected("grant the role the privilege that the message names, or load with another role"),
        "090105" | "090106" => rejected("write the name as database.schema.name, or set both in the connection"),
        "100072" => rejected("supply the column in the files, or give it a default or let it be NULL"),
        "390100" => rejected(
            "check the account, the user and the credential; a service user cannot log in with a password, and needs \
             a key pair or a token",
        ),
        "390120" | "390121" | "390124" | "390125" | "390126" | "390127" | "390132" => rejected(SECOND_FACTOR),
        "390122" => rejected("enrol the user in multi-factor authentication, or log in with a key pair or a token"),
        "390123" => rejected("ask an administrator to unlock the user's second factor"),
        "390144" | "394304" => {
            rejected("check that the user's RSA_PUBLIC_KEY matches this key, and that the clock is right")
        }
        "394300" => rejected("check the account, and that user is the LOGIN_NAME of the user who has this key"),
        "394301" | "394302" | "394303" => rejected("set this machine's clock right, and log in again"),
        "394305" | "394306" => {
            rejected("check that the user's RSA_PUBLIC_KEY is this key's public half, or use an RSA key of 2048 bits")
        }
        "394400" => rejected("check that the access token is this user's and has not expired, or make a new one"),
        "390189" | "390201" => {
            rejected("check that the role, warehouse, database and schema exist and that the user may use them")
        }
        "390303" | "390318" => rejected("get a new OAuth token"),
        _ => (Kind::Rejected, None),
    }
}
