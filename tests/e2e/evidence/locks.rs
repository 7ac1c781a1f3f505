//! A transaction that outlives its client.

use snowplan::ErrorKind;

use crate::support::loads::{lines, snowflake};

#[tokio::test(flavor = "multi_thread")]
async fn a_load_that_waits_in_vain_says_who_holds_the_lock_and_how_to_end_it() {
    let site = snowflake();
    site.sql("CREATE TABLE t AS SELECT 2 AS id").await;
    site.put("a.csv", "id\n1\n");
    let (mut abandoned, mut session) = (site.session().await, site.session().await);
    for sql in ["BEGIN", "DELETE FROM t"] {
        abandoned.execute(sql, &[]).await.unwrap();
    }
    session.execute("ALTER SESSION SET LOCK_TIMEOUT = 0", &[]).await.unwrap();
    let (loader, request) = (site.loader(), site.request("table = 't'\nprimary_keys = ['id']", "a.csv"));
    let error = loader.load_on(&mut *session, &request, Default::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    for phrase in ["locked table 'T' in transaction", "killed", "SHOW LOCKS", "SYSTEM$ABORT_TRANSACTION"] {
        assert!(error.to_string().contains(phrase), "no {phrase:?} in {error}");
    }
    abandoned.execute("ROLLBACK", &[]).await.unwrap();
    loader.load(&request).await.unwrap();
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}
