//! The missing `GRANT`s are the right ones, and work when they are run.

use snowplan::{Checkup, Dialect, SessionOptions};

use super::{Outcome, check, refusal};
use crate::support::site::Site;

/// A new role, and a schema with a table in it.
struct Newcomer {
    site: Site,
    role: String,
}

impl Newcomer {
    async fn new() -> Self {
        let site = Site::new(Dialect::Snowflake);
        site.sql("CREATE SCHEMA \"raw data\"").await;
        site.sql("CREATE TABLE \"raw data\".t (id INT, op TEXT)").await;
        Self { role: format!("LOADER_{}", site.database()), site }
    }

    /// Runs statements, in which `DB` is the database and `ME` the role.
    async fn run(&self, statements: &[&str]) {
        for sql in statements {
            self.site.sql(&sql.replace("DB", self.site.database()).replace("_ME", &self.role)).await;
        }
    }

    async fn checkup_with(
        &self,
        toml: &str,
        quirk: impl Fn(&str, Outcome) -> Outcome + Send + Sync + 'static,
    ) -> Checkup {
        let mut options = SessionOptions::default();
        options.role = Some(self.role.clone());
        let inner = self.site.engine().connect(&options).await.unwrap();
        // Without an upload the probes of files are left out, which is quicker.
        let quirk =
            move |sql: &str, outcome| if sql.starts_with("PUT") { refusal("091003") } else { quirk(sql, outcome) };
        let mut session =
            super::Quirky { inner, edit: str::to_owned, quirk: std::sync::Arc::new(quirk), misreading: None };
        let request = self.site.request(&toml.replace("DB", self.site.database()), "");
        self.site.loader().doctor_on(&mut session, Some(&request), Default::default()).await.unwrap()
    }

    /// Runs the printed statements, which must be enough, and gives them in short.
    async fn follow(&self, toml: &str) -> Vec<String> {
        let checkup = self.checkup_with(toml, |_, outcome| outcome).await;
        let mut short = Vec::new();
        for grant in checkup.grants() {
            assert!(!checkup.passed() && checkup.to_string().lines().any(|line| line == grant));
            self.site.sql(grant).await;
            let grant = grant.replace('"', "").replace(&format!(" TO ROLE {}", self.role), "");
            short.push(grant.replace(self.site.database(), "DB").replace("GRANT ", "").replace(';', ""));
        }
        let again = self.checkup_with(toml, |_, outcome| outcome).await;
        assert!(again.passed() && again.grants().next().is_none(), "{again}");
        short
    }
}

const TABLE: &str = "table = '\"raw data\".t'\nschema_evolution = 'freeze'\n";

#[tokio::test(flavor = "multi_thread")]
async fn each_mode_asks_for_what_it_adds() {
    let me = Newcomer::new().await;
    let first = me.follow(&format!("{TABLE}track_files = false\ntake_turns = false")).await;
    let reading = ["USAGE ON SCHEMA DB.PUBLIC", "READ ON STAGE DB.PUBLIC.LANDING"];
    let writing = [
        "USAGE ON DATABASE DB",
        "USAGE ON SCHEMA DB.raw data",
        "SELECT ON TABLE DB.raw data.T",
        "INSERT ON TABLE DB.raw data.T",
    ];
    assert_eq!(first, [&writing[..], &reading].concat());
    for (settings, expected) in [
        ("mode = 'insert-new'\nprimary_keys = ['id']", "CREATE TABLE ON SCHEMA DB.raw data"),
        ("primary_keys = ['id']", "UPDATE ON TABLE DB.raw data.T"),
        ("primary_keys = ['id']\ndeletes = { column = 'op', values = ['d'] }", "DELETE ON TABLE DB.raw data.T"),
    ] {
        assert_eq!(me.follow(&format!("{TABLE}{settings}")).await, [expected], "{settings}");
    }
    let recreating = me.follow("table = '\"raw data\".t'\nmode = 'replace'\nrecreate = true").await;
    assert_eq!(recreating, ["OWNERSHIP ON TABLE DB.raw data.T COPY CURRENT GRANTS"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_defaults_ask_for_the_turn_the_record_of_files_and_a_masked_keys_policy() {
    let me = Newcomer::new().await;
    me.run(&[
        "CREATE TABLE \"raw data\"._snowplan_turn_t (turn INT)",
        "CREATE MASKING POLICY hide AS (v NUMBER) RETURNS NUMBER -> v",
        "ALTER TABLE \"raw data\".t MODIFY COLUMN id SET MASKING POLICY hide",
    ])
    .await;
    let grants =
        me.follow(&format!("{TABLE}primary_keys = ['id']\nreplication_keys = ['op']\ndeletes.column = 'op'")).await;
    for expected in [
        "SELECT ON TABLE DB.raw data._SNOWPLAN_TURN_T",
        "UPDATE ON TABLE DB.raw data._SNOWPLAN_TURN_T",
        "CREATE TABLE ON SCHEMA DB.raw data",
        "APPLY ON MASKING POLICY DB.PUBLIC.HIDE",
    ] {
        assert!(grants.iter().any(|grant| grant == expected), "{expected} is not in {grants:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pipeline_asks_for_what_each_load_needs() {
    let me = Newcomer::new().await;
    me.run(&["CREATE TABLE u (id INT)"]).await;
    let loads = "loads = [{ table = '\"raw data\".t' }, { table = '${other}', primary_keys = ['id'] }]";
    let pipeline = format!("defaults = {{ role = '{}', source.rows = [{{ id = 1 }}] }}\n{loads}", me.role);
    std::fs::write(me.site.folder().join("both.toml"), pipeline).unwrap();
    let output = me.site.program(&["doctor", "both.toml", "--var", "other=u"]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap().replace('"', "").replace(me.site.database(), "DB");
    for grant in ["GRANT INSERT ON TABLE DB.raw data.T ", "GRANT UPDATE ON TABLE DB.PUBLIC.U "] {
        assert!(printed.contains(grant) && output.status.code() == Some(1), "{printed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn history_asks_for_its_memory() {
    let me = Newcomer::new().await;
    me.run(&["CREATE TABLE \"raw data\"._snowplan_memory_t (id INT)"]).await;
    let grants = me.follow(&format!("{TABLE}mode = 'history'\nprimary_keys = ['id']\nreplication_keys = ['op']")).await;
    for expected in [
        "DELETE ON TABLE DB.raw data.T",
        "CREATE TABLE ON SCHEMA DB.raw data",
        "UPDATE ON TABLE DB.raw data._SNOWPLAN_MEMORY_T",
    ] {
        assert!(grants.iter().any(|grant| grant == expected), "{expected} is not in {grants:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_schema_its_tags_and_cloud_storage() {
    let me = Newcomer::new().await;
    me.run(&["CREATE TAG pii", "CREATE FILE FORMAT f TYPE = CSV", "CREATE STORAGE INTEGRATION DB_S3"]).await;
    let toml = "table = 'DB.fresh.t'\ntag_schema = 'DB.public'\ncolumns.id.tags = { pii = 'x' }\n\
                source = { url = 's3://bucket/in/', storage_integration = 'DB_S3', file_format = 'f' }";
    let expected = [
        "USAGE ON DATABASE DB",
        "USAGE ON SCHEMA DB.PUBLIC",
        "CREATE SCHEMA ON DATABASE DB",
        "USAGE ON INTEGRATION DB_S3",
        "USAGE ON FILE FORMAT DB.PUBLIC.F",
        "APPLY ON TAG DB.PUBLIC.PII",
    ];
    assert_eq!(me.follow(toml).await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn roles_below_the_role_count_and_a_secondary_one_creates_nothing() {
    let me = Newcomer::new().await;
    me.run(&[
        "CREATE OR REPLACE STAGE landing URL = 's3://bucket/in/'",
        "GRANT USAGE ON DATABASE DB TO ROLE PUBLIC",
        "GRANT ROLE _ME_TEAM TO ROLE _ME",
        "GRANT DATABASE ROLE DB.writer TO ROLE _ME_TEAM",
        "GRANT USAGE ON SCHEMA public TO DATABASE ROLE DB.writer",
        "GRANT USAGE ON STAGE landing TO ROLE _ME_OTHER",
        "GRANT CREATE TABLE ON SCHEMA public TO ROLE _ME_OTHER",
    ])
    .await;
    let others = format!(r#"{{"roles":"{}_OTHER","value":"ALL"}}"#, me.role);
    let with_secondary = move |sql: &str, mut outcome: Outcome| {
        if let (true, Ok(result)) = (sql.contains("CURRENT_SECONDARY_ROLES"), &mut outcome) {
            result.rows[0][1] = Some(others.clone());
        }
        outcome
    };
    let checkup = me.checkup_with("table = 'fresh'", with_secondary).await;
    assert!(
        matches!(checkup.grants().collect::<Vec<_>>()[..], [only] if only.starts_with("GRANT CREATE TABLE")),
        "{checkup}"
    );
    let expected = ["CREATE TABLE ON SCHEMA DB.PUBLIC", "USAGE ON STAGE DB.PUBLIC.LANDING"];
    assert_eq!(me.follow("table = 'fresh'").await, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_not_certain_is_said() {
    let me = Newcomer::new().await;
    me.follow(&format!("{TABLE}track_files = false")).await;
    let evolving = "table = '\"raw data\".t'\ntrack_files = false";
    for (toml, refused, outcome, detail) in [
        (evolving, "nothing", "warning", "only if a load must alter the table"),
        (evolving, "SHOW GRANTS", "not-checked", "not every role could be read"),
        (evolving, "DESC STAGE", "fails", "does not exist or is hidden"),
    ] {
        let quirk = move |sql: &str, outcome| if sql.starts_with(refused) { refusal("002003") } else { outcome };
        let found = check(&me.checkup_with(toml, quirk).await, "privileges");
        assert!(found["outcome"] == outcome && found["details"].to_string().contains(detail), "{found}");
    }
    let quirk = |sql: &str, outcome| if sql.contains("TEMPORARY FILE FORMAT") { refusal("003001") } else { outcome };
    let checkup = me.checkup_with(evolving, quirk).await;
    let grant = checkup.grants().next().unwrap();
    assert!(grant.starts_with("GRANT CREATE FILE FORMAT ON SCHEMA"), "{grant}");
    me.site.sql(grant).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_record_of_runs_asks_for_its_table() {
    let me = Newcomer::new().await;
    let request = format!("{TABLE}track_files = false\ntake_turns = false\n");
    me.follow(&request).await;
    me.run(&["CREATE TABLE \"raw data\"._snowplan_runs (run_id TEXT)"]).await;
    let mut more = me.follow(&format!("{request}record_runs = true")).await.join("; ");
    more = more.replace("DB.raw data._SNOWPLAN_RUNS", "RUNS");
    for grant in ["CREATE TABLE ON SCHEMA DB.raw data", "INSERT", "SELECT", "ON TABLE RUNS"] {
        assert!(more.contains(grant), "{more}");
    }
}
