//! Under `approval: Manual`: makes the plan, and tells whether it has been approved.

use finale_apis::ansible::{Plan, PlannedAction};
use finale_apis::{EventReason, names};

use super::Client;
use crate::ansible::inputs::Inputs;
use crate::ansible::logbook::PlanPage;
use crate::ansible::purpose::Purpose;
use crate::ansible::run::Run;
use crate::ansible::steering::{Approved, Occasion, Pending, plan};
use crate::error::Error;
use crate::managed::Journal;
use crate::text;

const CHANGES_IN_STATUS: usize = 100;

impl Client {
    /// Says what waits, unless the apply or the prune that is due may start.
    pub(super) async fn await_approval(
        &mut self,
        inputs: &Inputs,
        occasion: &Occasion,
        journal: &mut Journal,
    ) -> Result<Option<String>, Error> {
        let is_approved = match self.is_prune_due {
            true => self.may_prune(),
            false => {
                let approved = self.state.steering.approved.as_ref().and_then(|approved| approved.inputs.as_ref());
                approved == Some(&approvable(inputs, occasion)) && self.apply_request().is_none()
            }
        };
        if is_approved || !self.spec.needs_approval() {
            self.drop_plan();
            return Ok(None);
        }
        let as_of = text::digest(&(occasion, self.apply_request(), &self.drift, self.is_prune_due));
        let (pending, is_new) = match self.state.steering.pending.clone() {
            Some(pending) if pending.as_of == as_of => (pending, false),
            earlier => {
                // It must not be approved for what has come since, even if no other can be made.
                self.drop_plan();
                journal.set_status("plan", serde_json::Value::Null);
                let made = self.make_plan(inputs, occasion, as_of, earlier.as_ref(), journal).await;
                if made.is_err() && earlier.is_some() {
                    self.state.save(journal).await?;
                }
                let pending = made?;
                let is_new = earlier.is_none_or(|earlier| earlier.plan.id != pending.plan.id);
                (pending, is_new)
            }
        };
        let plan = &pending.plan;
        if self.state.steering.news(names::APPROVE, self.spec.object.annotation(names::APPROVE)) == Some(&plan.id) {
            // It is saved with the beginning of the run.
            self.state.steering.handle(names::APPROVE, &plan.id);
            (self.state.steering.approved, self.state.steering.pending) = (Some(pending.allows), None);
            self.logbook.put_plan(None);
            return Ok(None);
        }
        let advice = format!("{}. Review it: finale approve {}", summary(plan), self.spec.object.key.for_kubectl());
        self.state.steering.pending = Some(pending);
        self.turn_down_requests(journal).await;
        self.state.save(journal).await?;
        if is_new {
            journal.inform(EventReason::AwaitingApproval, &advice).await;
        }
        Ok(Some(advice))
    }

    /// Whether a prune would undo only what an approved plan has listed, if it needs approval.
    pub(super) fn may_prune(&self) -> bool {
        let is_listed = |mark| self.state.steering.approved.as_ref().is_some_and(|it| it.prunes.contains(mark));
        !self.spec.needs_approval() || plan::marks(&plan::prunes(&self.spec, &self.state.history)).iter().all(is_listed)
    }

    /// Withdraws an approval if other versions of roles were installed than its plan was made with.
    pub(super) async fn check_approved_roles(&mut self, inputs: &Inputs, journal: &mut Journal) -> Result<(), Error> {
        let is_other = |approved: &mut Approved| approved.locks != text::digest(&inputs.locks);
        if self.state.steering.approved.take_if(is_other).is_none() || !self.spec.needs_approval() {
            return Ok(());
        }
        self.state.save(journal).await?;
        Err("roles or collections have changed since the plan was approved, so a new one is made".into())
    }

    pub(super) fn drop_plan(&mut self) {
        if self.state.steering.pending.take().is_some() {
            self.logbook.put_plan(None);
        }
    }

    /// One that says the same as the `earlier`, of the same inputs, has the same id.
    async fn make_plan(
        &mut self,
        inputs: &Inputs,
        occasion: &Occasion,
        as_of: String,
        earlier: Option<&Pending>,
        journal: &mut Journal,
    ) -> Result<Pending, Error> {
        let (mut allows, mut check) = (Approved::default(), Run::default());
        if !self.is_prune_due {
            let (inputs, prepared) = self.prepare_apply(Purpose::Plan, journal).await?;
            (allows.inputs, allows.locks) = (Some(approvable(&inputs, occasion)), text::digest(&inputs.locks));
            check = self.check_prepared(Purpose::Plan, prepared, &inputs, journal).await?;
            let is_void = check.error.is_some() || check.is_cut_short || check.results.is_empty();
            if let Some(failure) = check.failure().filter(|_| is_void) {
                return Err(format!("no plan could be made: {failure}").into());
            }
        }
        let history = (self.spec.prunes() && !self.is_prune_due).then(|| plan::after(&self.state.history, &check));
        let prunes = plan::prunes(&self.spec, history.as_ref().unwrap_or(&self.state.history));
        let steps = plan::steps(&check, &prunes);
        allows.prunes = plan::marks(&prunes);

        let essence = plan::essence(&steps);
        let id = |salt: &str| text::digest(&(salt, &allows, &essence))[..12].to_owned();
        let same = earlier.filter(|earlier| earlier.plan.id == id(&earlier.salt));
        let salt = same.map_or_else(|| uuid::Uuid::new_v4().to_string(), |earlier| earlier.salt.clone());
        let mut plan = Plan::default();
        plan.id = id(&salt);
        (plan.cause, plan.created_at) = (self.cause(&occasion.inputs), text::now());
        plan.commit = inputs.commit(&self.spec).map(Into::into);
        plan.changes = steps.iter().take(CHANGES_IN_STATUS).map(plan::in_short).collect();
        plan.omitted_changes = u32::try_from(steps.len() - plan.changes.len()).ok().filter(|more| *more > 0);
        self.logbook.put_plan(Some(&PlanPage::new(&plan.id, &steps)));
        Ok(Pending { plan, as_of, salt, allows })
    }
}

/// Another ProviderConfig may well lead to other hosts.
fn approvable(inputs: &Inputs, occasion: &Occasion) -> String {
    text::digest(&(&occasion.inputs, inputs.config_digest()))
}

fn summary(Plan { id, changes, omitted_changes, .. }: &Plan) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let more = omitted_changes.map(|more| format!(", and {more} more")).unwrap_or_default();
    format!(
        "plan {id} waits for approval: {} to change, {} to prune, {} unforeseeable{more}",
        count(PlannedAction::Change),
        count(PlannedAction::Prune),
        count(PlannedAction::Unforeseeable),
    )
}
