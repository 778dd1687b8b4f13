//! While the object is being deleted: tears down, and makes the runs that the absence rules ask for.

use finale_apis::ansible::RunKind;

use super::Client;
use crate::ansible::absence::{self, Facts, Verdict};
use crate::ansible::run::Run;
use crate::managed::{Deleted, Error, Journal, LastDelete, Observation, Presence};

impl Client {
    pub(super) async fn observe_to_remove(
        &mut self,
        last: LastDelete,
        journal: &mut Journal,
    ) -> Result<Observation, Error> {
        let (content_digest, mut runs) = (self.content_digest(), Vec::new());
        loop {
            let (spec, ledger) = (&self.spec, &self.memory.ledger);
            let ignored_names = &spec.teardown.ignore_tasks;
            match absence::judge(Facts {
                spec,
                ignored_names,
                ledger,
                content_digest: &content_digest,
                last,
                runs: &runs,
            }) {
                Verdict::Needs(kind) => match self.run(kind, journal).await {
                    Ok(run) => runs.push((kind, run)),
                    // What keeps a check from starting has most likely failed the teardown too, which says so.
                    Err(_) if last == LastDelete::Failed => return Ok(Observation::Present(Presence::outdated())),
                    Err(error) => return Err(error),
                },
                Verdict::Present(None) => return Ok(Observation::Present(Presence::outdated())),
                Verdict::Present(Some(what)) => return Ok(Observation::Present(Presence::outdated().because(what))),
                Verdict::Blocked(blocker) => return Ok(Observation::Unknown(blocker)),
                Verdict::Absent { evidence, left_behind } => {
                    if let Some(message) = left_behind {
                        journal.warn("LeftBehind", &message).await;
                    }
                    return Ok(Observation::Absent(evidence));
                }
            }
        }
    }

    pub(super) async fn tear_down(&mut self, journal: &mut Journal) -> Result<Deleted, Error> {
        self.memory.ledger.teardown.hosts.clear();
        let run = self.run(RunKind::Teardown, journal).await?;
        let failure = self.teardown_failure(&run);
        let log = &mut self.memory.ledger.teardown;
        log.record(&run);
        if failure.is_none() {
            log.succeeded_as = Some(self.spec.teardown_digest());
        }
        self.memory.save(journal).await?;
        failure.map_or(Ok(Deleted::Done), |failure| Err(failure.into()))
    }

    fn teardown_failure(&self, run: &Run) -> Option<String> {
        let mut hosts = self.memory.ledger.hosts.keys().filter(|host| !run.skipped_hosts.contains(*host));
        if self.spec.trusts_teardown() {
            // No check will follow to notice that it came to no host.
            let has_work = run.skipped_hosts.is_empty() || hosts.next().is_some();
            return if has_work { run.failure() } else { run.ansible_failure() };
        }
        // `ignore_unreachable` must not end the retries, or the host would never be torn down once it is back.
        let reachability = run.reachability();
        let lost =
            hosts.find_map(|host| Some(format!("could not reach {host}: {}", reachability.get(host)?.as_ref()?)));
        run.ansible_failure().or(lost)
    }
}
