//! Which site each result of a run belongs to. A host may move, be renamed, or come to stand for another machine.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Footprint, Site};
use crate::ansible::run::{Flag, Machine, Run, TaskResult};
use crate::text;

impl Footprint {
    /// Brings the sites up to date with how a run reached them. Returns the results of each, by its position.
    pub(super) fn follow<'a>(&mut self, run: &'a Run, is_apply: bool) -> BTreeMap<usize, Vec<&'a TaskResult>> {
        let placed = || run.results.iter().filter_map(|result| Some((result.place.as_ref()?, result)));
        let has_worked = |result: &TaskResult| result.has_succeeded() || !result.things.is_empty();
        let good: HashSet<_> = placed().filter(|(_, result)| has_worked(result)).map(|(place, _)| place).collect();
        let hosts = hosts_of(run);
        let mut positions = HashMap::new();
        for (place, variables) in &run.routes {
            let Some(machine) = run.machine_at(place) else { continue };
            let at = self.site_of(&place.host, machine, run, is_apply.then_some(&hosts));
            let routes = &mut self.sites[at].routes;
            if good.contains(place) || routes.is_empty() {
                routes.retain(|(login, _)| *login != place.login);
                routes.push((place.login.clone(), variables.clone()));
            }
            positions.insert(place, at);
        }
        self.follow_tags(run);
        let mut results = BTreeMap::<_, Vec<_>>::new();
        for (at, result) in placed().filter_map(|(place, result)| Some((*positions.get(place)?, result))) {
            results.entry(at).or_default().push(result);
        }
        results
    }

    /// `applied` are all the hosts of the run, if it is an apply.
    fn site_of(&mut self, host: &str, mut machine: Machine, run: &Run, applied: Option<&HashSet<&str>>) -> usize {
        let is_namesake = |site: &Site| site.host == host && site.machine.transport() == machine.transport();
        // A new key at the same address is a rebuild or a rotation. Either way, only there can the things be looked for.
        let is_same = |site: &Site| machine.is(&site.machine) || machine.address == site.machine.address;
        let is_vouched_for = applied.is_none() && run.accepted_hosts.contains_key(host);
        let is_renamed = |site: &Site| {
            applied.is_some_and(|hosts| !hosts.contains(site.host.as_str()))
                && machine.is(&site.machine)
                && (site.is_former || machine.address == site.machine.address)
        };
        let same = self.sites.iter().position(|site| is_namesake(site) && (is_same(site) || is_vouched_for));
        let at = same.or_else(|| self.sites.iter().position(is_renamed));
        if same.is_none() && applied.is_some() {
            let answers =
                |site: &Site| run.machines.get(host).is_some_and(|all| all.iter().any(|it| it.is(&site.machine)));
            for site in self.sites.iter_mut().filter(|site| is_namesake(site) && !answers(site)) {
                site.rename(format!("{}-was-{}", site.name(), &text::digest(&site.machine.id)[..6]));
                (site.is_former, site.is_departed) = (true, true);
            }
        }
        let Some(at) = at else {
            self.sites.push(Site::new(host, machine));
            return self.sites.len() - 1;
        };
        let site = &mut self.sites[at];
        site.rename(host.into());
        machine.succeed(&site.machine);
        (site.machine, site.is_former) = (machine, false);
        site.is_departed &= applied.is_none();
        at
    }

    /// The tag `finale_ignore` counts as the playbook has it now.
    fn follow_tags(&mut self, run: &Run) {
        let tagged = run.results.iter().map(|it| ((&it.host, &it.task.key), it.task.is(Flag::TaggedIgnore)));
        let tagged: HashMap<_, _> = tagged.collect();
        for maker in self.sites.iter_mut().flat_map(|site| &mut site.makers) {
            if let Some(is_tagged) = tagged.get(&(&maker.host, &maker.task.key)).copied() {
                maker.task.flags.retain(|flag| *flag != Flag::TaggedIgnore);
                maker.task.flags.extend(is_tagged.then_some(Flag::TaggedIgnore));
            }
        }
    }
}

impl Site {
    fn new(host: &str, machine: Machine) -> Self {
        let (routes, makers, things, claimants, displaced) = Default::default();
        let (host, is_departed, is_former, is_torn_down) = (host.into(), false, false, false);
        Self { host, machine, routes, makers, things, claimants, displaced, is_departed, is_former, is_torn_down }
    }

    fn rename(&mut self, host: String) {
        let makers = self.makers.iter_mut().chain(self.claimants.iter_mut().map(|claimant| &mut claimant.maker));
        makers.filter(|maker| maker.host == self.host).for_each(|maker| maker.host.clone_from(&host));
        self.host = host;
    }
}

/// Those that its plays targeted, and its delegates.
pub(super) fn hosts_of(run: &Run) -> HashSet<&str> {
    let delegates = run.routes.iter().map(|(place, _)| place.host.as_str());
    run.results.iter().map(|result| result.host.as_str()).chain(delegates).collect()
}
