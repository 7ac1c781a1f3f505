//! Compares what the request needs with what the session's roles hold, and the roles below them.

use std::collections::BTreeSet;

use snowplan_model::checkup::Standing;

use super::needs::{Needs, Privilege, Requisite};
use super::probe_context::{ProbeContext, Symptom, Tried, dotted};
use crate::ask::questions::ReplyRow;
use crate::sql::names::{ObjectName, quote};

/// Each takes a statement, and a checkup must stay quick.
const MAX_ROLES: usize = 40;

/// `ROLE` or `DATABASE ROLE`, and its name.
type Grantee = (String, Vec<String>);

#[derive(Default)]
struct Holdings {
    privileges: BTreeSet<Privilege>,
    read: BTreeSet<Grantee>,
    /// Some role was not read.
    is_partial: bool,
}

pub(super) fn privileges(context: &mut ProbeContext) -> Tried {
    if context.requests.is_empty() {
        return Err(Symptom { outcome: Some(Standing::NotChecked), ..Symptom::new("no request was given") }.into());
    }
    // The first request comes last, since the later probes work in its schema.
    let mut needs = Needs::default();
    for spec in context.requests.iter().rev() {
        context.turn_to(spec)?;
        needs.add_request(context)?;
    }
    let (role, secondary) = (context.whereabouts.role.clone(), context.whereabouts.secondary_roles.clone());
    let mut holdings = Holdings::default();
    holdings.descend(context, &[role.clone(), "PUBLIC".into()], &needs.all, true)?;
    holdings.descend(context, &secondary, &needs.all, false)?;

    let mut missing: Vec<&Requisite> = needs.all.iter().filter(|need| !holdings.meets(need)).collect();
    missing.sort_by_key(|need| need.is_occasional);
    let is_blocked = missing.iter().any(|need| !need.is_occasional);
    let mut symptom = Symptom { details: needs.unseen.clone(), ..Symptom::default() };
    let mut listed = BTreeSet::new();
    for Requisite { privilege, purpose, is_occasional, .. } in missing {
        if !listed.insert(privilege) {
            continue;
        }
        let Privilege { action, kind, object } = privilege;
        symptom.details.push(format!("lacks {action} on {} {}, {purpose}", kind.to_lowercase(), object.join(".")));
        // Taking a table from its owner is not for pasting, unless the load cannot do without.
        if !is_occasional {
            let keeping = if action == "OWNERSHIP" { " COPY CURRENT GRANTS" } else { "" };
            symptom.grants.push(format!(
                "GRANT {action} ON {kind} {} TO ROLE {}{keeping};",
                dotted(object),
                quote(&role)
            ));
        }
    }
    if symptom.details.is_empty() {
        return Ok(());
    }
    if is_blocked {
        for absent in &needs.absent {
            symptom.details.push(format!("{absent} is taken not to exist; if it is only hidden, grant on it instead"));
        }
    }
    if needs.unseen.is_empty() && holdings.is_partial {
        symptom.outcome = Some(Standing::NotChecked);
        symptom.details.push("not every role could be read, and one of the others may hold these".into());
    } else if needs.unseen.is_empty() && !is_blocked {
        symptom.outcome = Some(Standing::Warning);
    }
    Err(symptom.into())
}

impl Holdings {
    /// Reads roles from the top down, until the needs are met. Only the primary role's may create objects.
    fn descend(
        &mut self,
        context: &mut ProbeContext,
        roots: &[String],
        needs: &[Requisite],
        may_create: bool,
    ) -> Tried {
        let mut pending: Vec<Grantee> = roots.iter().map(|role| ("ROLE".into(), vec![role.clone()])).collect();
        while !pending.is_empty() && !needs.iter().all(|need| self.meets(need)) {
            let (kind, name) = pending.remove(0);
            if self.read.contains(&(kind.clone(), name.clone())) {
                continue;
            }
            if self.read.len() == MAX_ROLES {
                self.is_partial = true;
                break;
            }
            let reply =
                context.attempt("read a role's privileges", format!("SHOW GRANTS TO {kind} {}", dotted(&name)))?;
            self.read.insert((kind, name));
            self.is_partial |= reply.failed();
            for privilege in reply.rows().filter_map(privilege) {
                if privilege.action == "USAGE" && matches!(privilege.kind.as_str(), "ROLE" | "DATABASE ROLE") {
                    pending.push((privilege.kind, privilege.object));
                } else if may_create || !privilege.action.starts_with("CREATE ") {
                    self.privileges.insert(privilege);
                }
            }
        }
        Ok(())
    }

    fn meets(&self, Requisite { privilege, is_for_tags, .. }: &Requisite) -> bool {
        self.privileges.contains(privilege)
            || self.privileges.contains(&Privilege::new("OWNERSHIP", &privilege.kind, &privilege.object))
            || (privilege.kind == "MASKING POLICY"
                && self.privileges.contains(&Privilege::new("APPLY MASKING POLICY", "ACCOUNT", &[])))
            || (*is_for_tags && self.privileges.contains(&Privilege::new("APPLY TAG", "ACCOUNT", &[])))
    }
}

/// `SHOW GRANTS` quotes the parts of a name that need it, and writes `FILE_FORMAT` for `FILE FORMAT`.
fn privilege(row: ReplyRow) -> Option<Privilege> {
    let (kind, mut object) = (row.get("granted_on")?.replace('_', " "), Vec::new());
    if kind != "ACCOUNT" {
        let name = ObjectName::parse("name", row.text("name"), str::to_owned).ok()?;
        for part in [name.database(), name.schema(), Some(&name.name)].into_iter().flatten() {
            object.push(part.as_str().to_owned());
        }
    }
    Some(Privilege { action: row.text("privilege").into(), kind, object })
}
