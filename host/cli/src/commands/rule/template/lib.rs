use snowplan_rule::{Decision, Input, Result};

/// An order never goes back a stage; within a stage, the latest row wins. Drafts are not loaded.
fn decide(input: &Input) -> Result<Decision> {
    input.only_options(&["stages"])?;
    let status = input.text_column("status")?;
    Ok(Decision::new()
        .highest(status.position_in(input.list("stages")?))
        .highest(input.column("updated_at")?)
        .keep_where(status.equals("draft").not()))
}

snowplan_rule::export!(decide);

#[test]
fn a_later_stage_beats_a_later_time() {
    use snowplan_rule::row;

    let input = Input::new().with_column("status", "text").with_column("updated_at", "timestamp");
    let decision = decide(&input.with_option("stages", "placed,paid,shipped")).unwrap();
    let shipped = row! { "status" => "shipped", "updated_at" => "2025-03-01 09:00:00" };
    let paid = row! { "status" => "paid", "updated_at" => "2025-03-01 10:00:00" };
    assert!(decision.beats(&shipped, &paid));
    assert!(!decision.keeps(&row! { "status" => "draft" }));
}
