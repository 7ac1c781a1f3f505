//! Commands on several tables.

use snowplan::{Command, Diff, Error, LoadOptions, Pipeline, PipelineOptions};

use super::{cells, key, undo, verify};
use crate::support::site::{Site, on_both_engines};

struct Shop {
    site: Site,
    text: String,
}

impl Shop {
    fn new(site: Site, together: bool) -> Self {
        let mut text = format!(
            "together = {together}\n[defaults]\njournal_days = 30\nprimary_keys = ['id']\ntrack_files = true\n"
        );
        for table in ["orders", "lines"] {
            let source = if site.is_staged() { "stage = '@landing/" } else { "path = '" };
            text.push_str(&format!(
                "[[loads]]\ntable = '{table}'\nchecks = [{{ condition = 'a > 0' }}]\nsource.{source}{table}.csv'\n"
            ));
        }
        Self { site, text }
    }

    fn pipeline(&self, only: &[&str]) -> Pipeline {
        let options = only.iter().copied().fold(PipelineOptions::default(), PipelineOptions::only);
        Pipeline::parse(&self.text, &options).unwrap().with_folder(self.site.folder())
    }

    /// Gives the ids of the runs that succeed.
    async fn load(&self, only: &[&str], [orders, lines]: [i8; 2]) -> Vec<String> {
        self.site.put("orders.csv", format!("id,a\n1,{orders}\n"));
        self.site.put("lines.csv", format!("id,a\n1,{lines}\n"));
        let outcomes = self.site.shared_loader().load_pipeline(&self.pipeline(only), LoadOptions::default()).await;
        outcomes.into_iter().flatten().map(|report| report.run_id).collect()
    }

    async fn run(&self, only: &[&str], command: Command) -> Result<Vec<Diff>, Error> {
        self.site.shared_loader().command(&self.pipeline(only), &command, LoadOptions::default()).await
    }

    async fn rows(&self) -> String {
        [cells(&self.site, "orders").await, cells(&self.site, "lines").await].concat().join(", ").replace(" id=1", "")
    }
}

async fn runs_that_published_together_are_undone_together(site: Site) {
    let shop = Shop::new(site, true);
    shop.load(&[], [1, 1]).await;
    let files = cells(&shop.site, "_snowplan_files").await;
    let ids = shop.load(&[], [2, 2]).await;
    assert!(shop.run(&[], verify()).await.unwrap().iter().filter(|diff| diff.is_empty()).count() == 2);
    assert!(shop.run(&["orders"], undo("last")).await.unwrap_err().message().contains("together"));
    shop.load(&["lines"], [2, 3]).await;
    assert!(shop.run(&[], undo(&ids[0])).await.unwrap_err().advice().unwrap().contains("--and-later"));
    assert_eq!((shop.run(&[], undo("last")).await.unwrap().len(), shop.rows().await), (1, "a=2, a=2".into()));

    shop.site.sql("UPDATE lines SET a = 9").await;
    shop.run(&[], undo(&ids[0])).await.unwrap_err();
    assert_eq!(shop.rows().await, "a=2, a=9");
    shop.site.sql("UPDATE lines SET a = 2").await;
    assert_eq!((shop.run(&[], undo(&ids[0])).await.unwrap().len(), shop.rows().await), (2, "a=1, a=1".into()));
    assert_eq!(cells(&shop.site, "_snowplan_files").await, files);
}

async fn the_record_says_which_load_broke_a_pipeline(site: Site) {
    let shop = Shop::new(site, true);
    assert!(shop.load(&[], [1, -77]).await.is_empty());
    let runs = shop.site.loader().runs(None, None).await.unwrap();
    for run in &runs {
        let cause = (run.error_table.as_deref(), run.error_reason.as_deref());
        assert_eq!(cause, (Some("lines"), Some("the check \"a > 0\" failed; rows that break it: 1")));
    }
    let listed = String::from_utf8(shop.site.program(&["runs", "orders"]).output().unwrap().stdout).unwrap();
    assert!(runs.len() == 2 && listed.contains("the load into lines failed: data-refused: the check"), "{listed}");
}

async fn loads_in_turn_are_undone_unless_one_had_failed(site: Site) {
    let shop = Shop::new(site, false);
    shop.load(&[], [1, 1]).await;
    shop.load(&[], [2, 2]).await;
    assert_eq!(shop.run(&[], Command::DiffRun("last".into())).await.unwrap().len(), 2);
    shop.run(&[], undo("last")).await.unwrap();
    shop.load(&[], [3, -1]).await;
    assert!(shop.run(&[], undo("last")).await.unwrap_err().advice().unwrap().contains("--only"));
    shop.run(&["orders"], undo("last")).await.unwrap();
    assert_eq!(shop.rows().await, "a=1, a=1");
}

async fn a_key_of_several_tables_is_erased_from_those_that_are_named(site: Site) {
    let shop = Shop::new(site, true);
    shop.load(&[], [1, 2]).await;
    assert_eq!(shop.run(&[], Command::Why(key("id", "1"))).await.unwrap().len(), 2);
    let error = shop.run(&[], Command::Erase(key("id", "1"))).await.unwrap_err();
    assert!(error.advice().unwrap().to_lowercase().ends_with("--only orders --only lines"), "{error}");
    shop.run(&["orders", "lines"], Command::Erase(key("id", "1"))).await.unwrap();
    shop.load(&[], [3, 4]).await;
    assert_eq!(shop.rows().await, "");
}

on_both_engines!(
    runs_that_published_together_are_undone_together,
    the_record_says_which_load_broke_a_pipeline,
    loads_in_turn_are_undone_unless_one_had_failed,
    a_key_of_several_tables_is_erased_from_those_that_are_named,
);
