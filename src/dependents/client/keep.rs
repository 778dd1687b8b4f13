//! Observes and applies a set that should exist.

use std::collections::BTreeSet;

use finale_apis::ManagementAction::{Create, Delete, Update};
use finale_apis::dependents::Row;

use super::Client;
use crate::dependents::account::Account;
use crate::dependents::problem::Problem;
use crate::dependents::spec::Wanted;
use crate::dependents::survey::{self, Finding};
use crate::dependents::sweep::{self, Left};
use crate::dependents::{apply, ledger, owner, plan};
use crate::managed::{Evidence, Journal, Observation, Presence};
use crate::text;

impl Client {
    /// The rows that have left the spec.
    fn strays(&self, plan: &[Wanted]) -> Vec<Row> {
        let wanted: BTreeSet<_> = plan.iter().map(|wanted| ledger::id(&wanted.row)).collect();
        let strays = self.ledger.rows.iter().filter(|(id, _)| !wanted.contains(id)).map(|(_, row)| row.clone());
        let may_delete = self.given.set.may(Delete);
        let fated = strays.map(|mut row| {
            row.retain = row.retain.or((!may_delete).then_some(true));
            row
        });
        fated.collect()
    }

    /// A set that has made nothing yet saves them with its first apply.
    async fn learn_definitions(
        &mut self,
        account: &Account,
        plan: &[Wanted],
        journal: &mut Journal,
    ) -> Result<(), Problem> {
        let rows: Vec<_> = plan.iter().map(|wanted| &wanted.row).collect();
        if self.memory.definitions.learn(&self.given.clients.own, account, &rows).await? && self.ledger.is_begun {
            journal.save_ledger(&self.memory).await?;
        }
        Ok(())
    }

    pub(super) async fn observe_kept(&mut self, journal: &mut Journal) -> Result<Observation, Problem> {
        if self.given.set.has_started() {
            self.ledger.begin_unless_lost(journal);
        }
        let account = self.given.account(None).await?;
        let plan = self.given.plan(&account, journal).await?;
        self.learn_definitions(&account, &plan, journal).await?;
        let Self { given, memory, ledger, .. } = &*self;
        let findings = survey::take(&given.session(&account, memory), ledger, &memory.salt, &plan).await;
        if !given.set.may(Create) && !given.set.may(Update) {
            return read_only(&plan, &findings);
        }
        let is_in_place = findings.iter().all(|finding| *finding == Finding::InPlace);
        let is_settled = self.strays(&plan).is_empty()
            && owner::is_pinned(given.spec.owner.as_ref(), memory)
            && memory.account.as_ref() == Some(&given.spec.service_account_name);
        let may_only_create = !given.set.may(Update) && findings.contains(&Finding::Missing);
        let observation = if is_in_place && is_settled {
            Observation::Present(Presence::up_to_date())
        } else if (ledger.rows.is_empty() || may_only_create) && given.set.may(Create) {
            Observation::Absent(Evidence::new("NotFound", "the set has yet to make what its spec lists"))
        } else if findings.iter().all(Finding::is_ours) {
            Observation::Present(Presence::outdated())
        } else {
            Observation::Present(Presence::outdated().unavailable().because("some of what the spec lists is missing"))
        };
        self.surveyed = Some((account, plan, findings));
        Ok(observation)
    }

    pub(super) async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Problem> {
        let (account, plan, mut findings) = self.surveyed.take().ok_or("nothing was observed first".to_owned())?;
        let strays = self.strays(&plan);
        let Self { given, memory, ledger, others, .. } = self;
        ledger.begin_unless_lost(journal);
        // Restored without its status, the set may have all that its spec lists, however far this apply gets.
        if !ledger.is_begun {
            ledger.rows = plan.iter().map(|wanted| (ledger::id(&wanted.row), wanted.row.clone())).collect();
        }
        for (wanted, finding) in plan.iter().zip(&mut findings).filter(|_| !given.set.may(Update)) {
            if finding.is_ours() && ledger.rows.contains_key(&ledger::id(&wanted.row)) {
                *finding = Finding::InPlace;
            }
        }
        let (session, owner) = (given.session(&account, memory), given.spec.owner.as_ref());
        ledger.check_room(&given.spec, plan.iter().map(|wanted| &wanted.row))?;
        plan::check_strays(&plan, &strays)?;
        if given.set.may(Delete) {
            plan::check_retained_strays(&plan, &strays)?;
        }
        let later = apply::foresee(&session, &plan, &findings).await?;

        if !owner::is_pinned(owner, memory) {
            let pinned = owner::pin(&account, &given.marks.set.namespace, owner, memory, journal).await;
            pinned.map_err(|problem| problem.about("owner"))?;
        }
        memory.account = Some(given.spec.service_account_name.clone());
        journal.save_ledger(memory).await?;

        let mut rest = findings.as_slice();
        for stage in plan.chunk_by(|one, next| one.stage() == next.stage()) {
            let findings;
            (findings, rest) = rest.split_at(stage.len());
            let findings = Some(findings).filter(|_| !later.contains(&stage[0].stage()));
            apply::stage(&session, ledger, &memory.salt, (stage, findings), journal).await?;
        }
        // Last, so that a renamed object never leaves a gap.
        if sweep::remove(&session, ledger, others, strays.clone(), journal).await?.is_none() {
            return Ok(Presence::up_to_date());
        }
        let strays = strays.into_iter().filter(|row| ledger.rows.contains_key(&ledger::id(row))).collect();
        match sweep::observe(&session, ledger, others, strays).await {
            Left::Nothing => Ok(Presence::up_to_date()),
            Left::Work(progress) => Ok(Presence::outdated().unavailable().because(format!("pruning {progress}"))),
            Left::Held(blocker) => Err(format!("{}: pruning {}", blocker.reason, blocker.message).into()),
        }
    }
}

/// A set that may not write only tells whether all that it lists is there, whoever made it.
fn read_only(plan: &[Wanted], findings: &[Finding]) -> Result<Observation, Problem> {
    let blocked = findings.iter().filter(|finding| matches!(finding, Finding::Blocked(_)));
    Problem::unless_none(blocked.filter_map(Finding::problem).cloned())?;
    let missing = plan.iter().zip(findings).filter(|(_, finding)| **finding == Finding::Missing);
    Ok(match text::enumerate(missing.map(|(wanted, _)| ledger::describe(&wanted.row)), 10) {
        missing if missing.is_empty() => Observation::Present(Presence::up_to_date()),
        missing => Observation::Absent(Evidence::new("NotFound", format!("missing: {missing}"))),
    })
}
