//! A borrowed session loads as one of our own does, whatever its parameters, and gets them back.

use serde_json::json;
use snowplan::{Dialect, ErrorKind, LoadOptions, Rows, Session, SessionError, async_trait};

use crate::support::site::Site;

const SHOW: &str = "SHOW PARAMETERS IN SESSION";

#[tokio::test(flavor = "multi_thread")]
async fn its_parameters_are_pinned_for_the_load_and_restored_however_that_ends() {
    let site = Site::new(Dialect::Snowflake);
    site.put("a.csv", "at\n2025-07-01 12:00:00\n");
    site.sql("CREATE TABLE t (at TIMESTAMP_LTZ)").await;
    let (request, mut session) = (site.request("table = 't'\nsource.timezone = 'UTC'", "a.csv"), site.session().await);
    let own = "ALTER SESSION SET TIMEZONE = 'Asia/Tokyo', AUTOCOMMIT = FALSE, QUOTED_IDENTIFIERS_IGNORE_CASE = TRUE, \
        OPT_OUT_ERROR_LOGGING = FALSE, DATE_INPUT_FORMAT = 'DD/MM/YYYY'";
    session.execute(own, &[]).await.unwrap();
    let before = session.execute(SHOW, &[]).await.unwrap();

    site.account().unwrap().faults(json!([{ "action": "error", "code": "003001", "sql": "^COPY" }]));
    for succeeds in [false, true] {
        let outcome = site.loader().load_on(session.as_mut(), &request, LoadOptions::default()).await;
        assert_eq!(outcome.is_ok(), succeeds, "{outcome:?}");
        assert_eq!(session.execute(SHOW, &[]).await.unwrap(), before);
    }
    // Another session sees the row, so it is committed.
    assert_eq!(site.sql("SELECT 1 FROM t WHERE at = '2025-07-01 12:00:00Z'::TIMESTAMP_LTZ").await.rows.len(), 1);
}

/// Gives only the first row of a result, as under `ROWS_PER_RESULTSET = 1`.
struct Limited(Box<dyn Session>);

#[async_trait]
impl Session for Limited {
    fn dialect(&self) -> Dialect {
        Dialect::Snowflake
    }

    async fn execute(&mut self, sql: &str, parameters: &[String]) -> Result<Rows, SessionError> {
        let mut found = self.0.execute(sql, parameters).await?;
        found.rows.truncate(1);
        Ok(found)
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_that_limits_results_is_refused() {
    let site = Site::new(Dialect::Snowflake);
    site.put("a.csv", "id\n1\n");
    let (request, mut session) = (site.request("table = 't'", "a.csv"), Limited(site.session().await));
    let error = site.loader().load_on(&mut session, &request, LoadOptions::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert_eq!(error.advice(), Some("run: ALTER SESSION SET ROWS_PER_RESULTSET = 0"));
}
