//! Whichever statement fails, both tables have their old rows or both have their new ones.

use snowplan::SessionErrorKind::{Lost, Rejected, Unresolved};
use snowplan::{ErrorKind, Event, LoadOptions, Phase, SessionErrorKind};

use super::{FIRST, SECOND, SHOP, counts, day, pipeline, reports, shop, stock, together};
use crate::support::site::{Site, on_every_site};
use crate::support::tap::{When, trapped};

async fn reset(site: &Site) {
    site.sql("DROP TABLE IF EXISTS _snowplan_files").await;
    for (table, first) in [("orders", 1), ("lines", 901)] {
        let rows = format!("SELECT {first}::BIGINT AS id, 1::BIGINT AS v UNION ALL SELECT {first} + 1, 1");
        site.sql(&format!("DROP TABLE IF EXISTS _snowplan_turn_{table}")).await;
        site.sql(&format!("CREATE OR REPLACE TABLE {table} AS {rows}")).await;
    }
}

async fn at_every_step(site: Site, when: When, kind: SessionErrorKind) {
    stock(&site);
    reset(&site).await;
    let (pipeline, (loader, trap)) = (pipeline(&site, &together(SHOP), &day("2")), trapped(&site, str::to_owned));
    // A trap that is never reached counts the statements.
    *trap.lock().unwrap() = Some((usize::MAX, When::Before, Rejected));
    let (tell, told) = std::sync::mpsc::channel();
    let options = LoadOptions::default().on_event(move |event| {
        if let Event::StepStarted { phase, .. } = event {
            tell.send(phase).unwrap();
        }
    });
    let expected = counts(&reports(loader.load_pipeline(&pipeline, options).await));
    let (statements, phases) =
        (usize::MAX - trap.lock().unwrap().take().unwrap().0, told.try_iter().collect::<Vec<_>>());
    assert!(phases.is_sorted() && phases.contains(&Phase::Evolve), "{phases:?}");

    for at in statements - phases.len()..statements {
        let is_commit = at + 1 == statements;
        let is_publishing = phases[at + phases.len() - statements] == Phase::Publish;
        if kind != Rejected && !is_publishing && site.account().is_some() {
            continue;
        }
        reset(&site).await;
        *trap.lock().unwrap() = Some((at, when, kind));
        let outcomes = loader.load_pipeline(&pipeline, LoadOptions::default()).await;
        let fault = format!("{kind:?} at {at} of {statements}: {outcomes:?}");
        assert!(trap.lock().unwrap().is_none(), "{fault}");
        let kinds: Vec<_> = outcomes.iter().map(|own| own.as_ref().err().map(snowplan::Error::kind)).collect();
        let (failure, rows) = match kind {
            Rejected => (Some(ErrorKind::Engine), FIRST),
            _ if is_commit => (Some(ErrorKind::OutcomeUnknown), SECOND),
            Lost => (None, SECOND),
            _ => (Some(ErrorKind::Unavailable), FIRST),
        };
        assert_eq!(kinds, [failure; 2], "{fault}");
        assert_eq!(shop(&site).await, rows, "{fault}");
        let recorded = site.try_sql("SELECT file_name FROM _snowplan_files").await.map_or(0, |found| found.rows.len());
        assert_eq!(recorded, if rows == FIRST { 0 } else { 2 }, "{fault}");
        if failure.is_none() {
            assert_eq!(counts(&reports(outcomes)), expected, "{fault}");
        }
    }
}

async fn an_error_at_every_step(site: Site) {
    at_every_step(site, When::Before, Rejected).await;
}

async fn a_lost_answer_at_every_step(site: Site) {
    at_every_step(site, When::After, Unresolved).await;
}

async fn a_lost_session_at_every_step(site: Site) {
    at_every_step(site, When::After, Lost).await;
}

on_every_site!(an_error_at_every_step, a_lost_answer_at_every_step, a_lost_session_at_every_step);
