//! One reconcile of one DependentSet.

use std::collections::BTreeSet;

use async_trait::async_trait;
use finale_apis::ManagementAction::{Create, Delete, Update};
use finale_apis::dependents::{DependentSetSpec, Parameters, Row};

use super::account::{self, Account, concurrently};
use super::entry::Claimant;
use super::ledger::{self, Ledger, Stage};
use super::marks::Marks;
use super::memory::Memory;
use super::problem::{Cause, Problem};
use super::spec::{self, Wanted};
use super::survey::{self, Finding};
use super::sweep::{self, Left};
use super::{DependentsConnector, apply, owner, plan, sets};
use crate::managed::{
    Deleted, Error, Evidence, ExternalClient, Intent, Journal, LastDelete, Object, Observation, Presence, text,
};

/// Who acts, and for which set.
pub(super) struct Session<'a> {
    pub own: &'a kube::Client,
    pub account: &'a Account,
    pub set: &'a Object,
    pub marks: &'a Marks,
}

/// Makes the writes of one stage. Entries may share a target, so they take turns.
pub(super) async fn writes_of<F: Future>(stage: Stage, writes: Vec<F>) -> Vec<F::Output> {
    if stage != Stage::Entries {
        return concurrently(writes).await;
    }
    let mut answers = Vec::new();
    for write in writes {
        answers.push(write.await);
    }
    answers
}

/// What does not change during a reconcile.
struct Given {
    clients: DependentsConnector,
    set: Object,
    spec: Parameters,
    marks: Marks,
}

pub(super) struct Client {
    given: Given,
    memory: Memory,
    ledger: Ledger,
    /// What the last observation found, for the apply that follows it.
    surveyed: Option<(Account, Vec<Wanted>, Vec<Finding>)>,
    /// The last `delete` was forbidden, which no read would show.
    refusal: Option<Problem>,
}

impl Given {
    fn session<'a>(&'a self, account: &'a Account) -> Session<'a> {
        Session { own: &self.clients.own, account, set: &self.set, marks: &self.marks }
    }

    /// The spec's account or, if that cannot be used, the fallback.
    async fn account(&self, fallback: Option<&String>) -> Result<Account, Problem> {
        let (namespace, wanted) = (&self.marks.set.namespace, &self.spec.service_account_name);
        let name = match account::check_consent(&self.clients.own, namespace, wanted).await {
            Ok(()) => wanted,
            Err(problem) => fallback.ok_or(problem)?,
        };
        Ok(Account::new(self.clients.bare.clone(), &self.marks, name))
    }

    async fn plan(&self, account: &Account, read: Vec<Result<Wanted, String>>) -> Result<Vec<Wanted>, Problem> {
        self.marks.check()?;
        plan::check_references(account, &self.set).await?;
        plan::make(account, &self.set, read).await
    }
}

impl Client {
    pub fn new(clients: DependentsConnector, set: &Object, recorded: Option<Memory>) -> Result<Self, Error> {
        let spec = set.spec::<DependentSetSpec>()?.for_provider;
        let name = Claimant { namespace: set.namespace().unwrap_or_default().into(), name: set.name().into() };
        let marks = Marks::new(name, set.uid(), spec.tracking_keys.as_ref());
        let given = Given { clients, set: set.clone(), spec, marks };
        Ok(Self { given, memory: Memory::recall(recorded)?, ledger: Ledger::of(set)?, surveyed: None, refusal: None })
    }

    pub async fn disown(self) -> Result<(), Problem> {
        if self.ledger.rows.is_empty() {
            return Ok(());
        }
        let account = self.given.account(None).await?;
        sweep::disown(&self.given.session(&account), self.ledger.rows.into_values().collect()).await
    }

    /// Reads the spec, and heeds its waves and `retain`s at once, whatever else is wrong with it.
    fn read_spec(&mut self, journal: &Journal) -> Vec<Result<Wanted, String>> {
        let read = spec::read(&self.given.spec, &self.given.marks, journal.references());
        plan::fates(&read).for_each(|row| self.ledger.heed(&row));
        self.ledger.retain_containers_of_retained();
        read
    }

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

    async fn observe_kept(&mut self, journal: &Journal) -> Result<Observation, Problem> {
        let read = self.read_spec(journal);
        let Self { given, memory, ledger, .. } = &*self;
        let account = given.account(None).await?;
        let plan = given.plan(&account, read).await?;
        let findings = survey::take(&given.session(&account), ledger, &memory.salt, &plan).await;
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

    async fn apply(&mut self, journal: &mut Journal) -> Result<Presence, Problem> {
        let (account, plan, mut findings) = self.surveyed.take().ok_or("nothing was observed first".to_owned())?;
        let strays = self.strays(&plan);
        let Self { given, memory, ledger, .. } = self;
        // Restored without its status, the set may have all that its spec lists, however far this apply gets.
        if !ledger.is_begun && journal.history_is_unknown() {
            ledger.rows = plan.iter().map(|wanted| (ledger::id(&wanted.row), wanted.row.clone())).collect();
        }
        for (wanted, finding) in plan.iter().zip(&mut findings).filter(|_| !given.set.may(Update)) {
            if finding.is_ours() && ledger.rows.contains_key(&ledger::id(&wanted.row)) {
                *finding = Finding::InPlace;
            }
        }
        let (session, owner) = (given.session(&account), given.spec.owner.as_ref());
        ledger.check_room(&given.spec, plan.iter().map(|wanted| &wanted.row))?;
        plan::check_strays(&plan, &strays)?;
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
        if sweep::remove(&session, ledger, strays.clone(), journal).await?.is_none() {
            return Ok(Presence::up_to_date());
        }
        let strays = strays.into_iter().filter(|row| ledger.rows.contains_key(&ledger::id(row))).collect();
        match sweep::observe(&session, ledger, strays).await {
            Left::Nothing => Ok(Presence::up_to_date()),
            Left::Work(progress) => Ok(Presence::outdated().unavailable().because(format!("pruning {progress}"))),
            Left::Held(blocker) => Err(format!("pruning {}", blocker.message).into()),
        }
    }

    /// The rows that a deletion has to see gone, and those that go with the set's own namespace.
    async fn doomed(&mut self, journal: &Journal) -> Result<(Vec<Row>, Vec<Row>), Problem> {
        let read = self.read_spec(journal);
        let Self { given, ledger, .. } = self;
        // A set that was restored without its status may have all that its spec lists. The marks will tell.
        if !ledger.is_begun && journal.history_is_unknown() {
            let plan = given.plan(&given.account(None).await?, read).await?;
            ledger.rows = plan.into_iter().map(|wanted| (ledger::id(&wanted.row), wanted.row)).collect();
            ledger.is_begun = true;
        }
        let home = &given.marks.set.namespace;
        let is_at_home = |row: &Row| row.object.namespace.as_ref() == Some(home);
        let is_ending = ledger.rows.values().any(is_at_home) && sets::is_terminating(&given.clients.own, home).await;
        Ok(ledger.rows.values().cloned().partition(|row| !(is_ending && is_at_home(row))))
    }

    async fn observe_removed(&mut self, last: LastDelete, journal: &Journal) -> Result<Observation, Problem> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        let (rows, with_namespace) = self.doomed(journal).await?;
        let left = if rows.is_empty() {
            Left::Nothing
        } else {
            let account = self.given.account(self.memory.account.as_ref()).await?;
            sweep::observe(&self.given.session(&account), &mut self.ledger, rows).await
        };
        Ok(match left {
            Left::Nothing => Observation::Absent(evidence(&with_namespace)),
            Left::Work(progress) => Observation::Present(Presence::outdated().because(progress)),
            // What is terminating already is waited for within a teardown, not before one.
            Left::Held(blocker) if last == LastDelete::NotStarted && blocker.reason == "StillPresent" => {
                Observation::Present(Presence::outdated().because(blocker.message))
            }
            Left::Held(blocker) => Observation::Unknown(blocker),
        })
    }

    async fn remove(&mut self, journal: &mut Journal) -> Result<Deleted, Problem> {
        let (rows, _) = self.doomed(journal).await?;
        let account = self.given.account(self.memory.account.as_ref()).await?;
        let left = sweep::remove(&self.given.session(&account), &mut self.ledger, rows, journal).await?;
        Ok(left.map_or(Deleted::Done, Deleted::InProgress))
    }
}

#[async_trait]
impl ExternalClient for Client {
    async fn observe(&mut self, intent: &Intent, journal: &mut Journal) -> Result<Observation, Error> {
        let observed = match intent {
            Intent::Keep => self.observe_kept(journal).await,
            Intent::Remove(last) => self.observe_removed(*last, journal).await,
        };
        self.ledger.note(journal);
        Ok(observed.unwrap_or_else(|problem| Observation::Unknown(problem.blocker())))
    }

    async fn create(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        self.update(journal).await
    }

    async fn update(&mut self, journal: &mut Journal) -> Result<Presence, Error> {
        let applied = self.apply(journal).await;
        self.ledger.note(journal);
        Ok(applied?)
    }

    async fn delete(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        let removed = self.remove(journal).await;
        self.ledger.note(journal);
        self.refusal = removed.clone().err().filter(|problem| problem.cause == Cause::Forbidden);
        Ok(removed?)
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

fn evidence(with_namespace: &[Row]) -> Evidence {
    let mut message = "no object in the ledger has this set's marks, and no entry its claim".to_owned();
    if !with_namespace.is_empty() {
        let left = text::enumerate(with_namespace.iter().map(ledger::describe), 10);
        message += &format!(". Left to the controller of the terminating namespace: {left}");
    }
    Evidence::new("NotFound", message)
}
