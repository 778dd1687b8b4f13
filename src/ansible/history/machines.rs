//! The machines behind the hosts. A name or an address may come to stand for another, and a host key does not.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use crate::ansible::run::{ByHost, Machine, Run};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::ansible) struct Machines {
    /// What each host was in the last apply that reached it.
    applied: ByHost,
    /// What checks have found behind the other hosts.
    observed: ByHost,
    /// Machines that were applied to and that no host stands for now: their ids, by their descriptions.
    former: BTreeMap<String, String>,
    /// The hosts that the user has vouched for.
    pub accepted: BTreeSet<String>,
    /// Whether no apply of the present inputs has reached a machine that is not listed.
    pub is_complete: bool,
}

impl Machines {
    pub fn record_apply(&mut self, run: &Run) {
        self.replace(&run.machines);
        self.is_complete = !run.is_cut_short && (self.is_complete || run.failure().is_none());
    }

    /// Takes in the first sight of a host, so that its key is checked from then on.
    pub fn record_check(&mut self, run: &Run) {
        for (host, found) in run.machines.iter().filter(|(host, _)| !self.applied.contains_key(*host)) {
            self.observed.insert(host.clone(), found.clone());
        }
    }

    pub fn accept(&mut self, run: &Run) {
        let mut found = run.machines.clone();
        found.retain(|host, _| run.accepted_hosts.contains_key(host));
        self.replace(&found);
        self.accepted.extend(found.into_keys());
    }

    /// Takes these machines for the ones that their hosts stand for.
    fn replace(&mut self, found: &ByHost) {
        for (host, found) in found {
            self.observed.remove(host);
            let known = self.applied.entry(host.clone()).or_default();
            for old in known.extract_if(.., |old| found.iter().any(|new| new.transport() == old.transport())) {
                if !found.iter().any(|new| new.is(&old)) {
                    self.former.entry(old.shown).or_insert(old.id);
                }
            }
            known.extend(found.iter().cloned());
        }
        let ids: HashSet<_> = self.applied.values().flatten().map(|machine| &machine.id).collect();
        self.former.retain(|_, id| !ids.contains(id));
    }

    /// What a run is held to. A check makes nothing, so a deletion goes by it only where an apply tells nothing.
    pub fn expected(&self, is_deletion: bool) -> ByHost {
        let observed = self.observed.iter().filter(|_| !is_deletion || !self.is_complete);
        observed.chain(&self.applied).map(|(host, machines)| (host.clone(), machines.clone())).collect()
    }

    /// Each as it is shown, with its id.
    pub fn former(&self) -> impl Iterator<Item = (&String, &String)> {
        self.former.iter()
    }

    /// The machines that were applied to, other than the provider's own, each with its host.
    pub fn remote(&self) -> impl Iterator<Item = (&String, &Machine)> {
        let all = self.applied.iter().flat_map(|(host, machines)| machines.iter().map(move |machine| (host, machine)));
        all.filter(|(_, machine)| !machine.is_local())
    }

    /// A host may be both. Checks tell of those that an earlier release, or provider-ansible, applied to.
    pub fn remote_and_local_hosts<'a>(
        &'a self,
        checks: impl Iterator<Item = &'a Run>,
    ) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
        let checked = checks.flat_map(|run| &run.machines).filter(|(host, _)| !self.applied.contains_key(*host));
        let (mut remote, mut local) = (BTreeSet::new(), BTreeSet::new());
        for (host, machines) in self.applied.iter().chain(checked) {
            for machine in machines {
                if machine.is_local() { &mut local } else { &mut remote }.insert(host.as_str());
            }
        }
        (remote, local)
    }

    /// Whether a host would be known again at another address.
    pub fn can_follow(&self, host: &str) -> bool {
        let known = self.applied.get(host).or(self.observed.get(host));
        known.is_some_and(|machines| machines.iter().any(|machine| machine.id != machine.address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ansible::run::Outcome;
    use crate::ansible::run::tests::{run, task};

    fn reaching(machines: &[(&str, &str)]) -> Run {
        let machine = |(address, id): &(&str, &str)| Machine {
            address: (*address).into(),
            id: (*id).into(),
            key: String::new(),
            shown: format!("web at {address}"),
            instance: String::new(),
        };
        let machines = [("web".into(), machines.iter().map(machine).collect())].into();
        Run { machines, ..run([task("make", Outcome::Changed)]) }
    }

    fn after(applies: &[&[(&str, &str)]]) -> (Vec<String>, Vec<String>) {
        let mut machines = Machines::default();
        applies.iter().for_each(|found| machines.record_apply(&reaching(found)));
        let ids = machines.expected(true)["web"].iter().map(|machine| machine.id.clone()).collect();
        (ids, machines.former().map(|(shown, _)| shown.clone()).collect())
    }

    #[test]
    fn a_machine_is_left_behind_when_its_host_stands_for_another_and_not_when_it_moves_or_comes_back() {
        let [first, moved, other] = [[("ssh://a", "one")], [("ssh://b", "one")], [("ssh://b", "two")]];
        assert_eq!(after(&[&first, &moved]), (vec!["one".into()], vec![]));
        assert_eq!(after(&[&first, &other]), (vec!["two".into()], vec!["web at ssh://a".into()]));
        assert_eq!(after(&[&first, &other, &first]), (vec!["one".into()], vec!["web at ssh://b".into()]));
    }

    #[test]
    fn another_way_to_a_host_or_an_id_that_it_has_gained_leaves_nothing_behind() {
        assert_eq!(after(&[&[("ssh://a", "one")], &[("httpapi://a", "httpapi://a")]]).0, ["one", "httpapi://a"]);
        assert_eq!(after(&[&[("podman://a", "podman://a")], &[("podman://a", "id")]]), (vec!["id".into()], vec![]));
    }

    #[test]
    fn what_only_a_check_has_reached_is_no_target_of_a_teardown_once_an_apply_has_succeeded() {
        let mut machines = Machines::default();
        machines.record_check(&reaching(&[("ssh://a", "one")]));
        assert_eq!(machines.expected(true).len(), 1);
        machines.record_apply(&run([task("make", Outcome::Changed).on("db")]));
        assert_eq!([true, false].map(|is_deletion| machines.expected(is_deletion).len()), [0, 1]);
    }
}
