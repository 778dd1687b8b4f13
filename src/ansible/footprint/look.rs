//! The steps of a look or an undo: for each machine one pass for each login, and then each call. The twin of `look.py`.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Footprint, Item, Site};
use crate::ansible::run::{ByHost, Call, Kind, Reversal, Run, Sight, Standing, Thing};

const BECOME: &str = "ansible_become";
const BECOME_USER: &str = "ansible_become_user";
/// Of the things of one step, so that its answer stays small.
const STEP_LIMIT: usize = 50_000;

#[derive(Default)]
pub(in crate::ansible) struct Look<'a> {
    pub(super) steps: Vec<Step<'a>>,
    pub(super) is_undo: bool,
    /// For the steps that are being added: the directories that have something which stays.
    pub(super) in_use: HashSet<String>,
}

#[derive(Serialize)]
pub(super) struct Step<'a> {
    pub number: usize,
    pub route: Map<String, Value>,
    things: Vec<Told<'a>>,
    call: Option<&'a Call>,
    /// The step that has the same things. This one is made only if that could not see them all.
    in_place_of: Option<usize>,
    #[serde(skip)]
    pub site: &'a Site,
    #[serde(skip)]
    pub items: Vec<Item<'a>>,
}

/// What the probe is told of a thing.
#[derive(Serialize)]
struct Told<'a> {
    kind: Kind,
    name: &'a str,
    part: &'a str,
    sign: &'a str,
    lines: &'a BTreeMap<String, u32>,
    seals: &'a [String],
    standing: Standing,
    maker: usize,
    /// Only for an undo.
    reversal: Option<&'a Reversal>,
}

impl<'a> Look<'a> {
    pub fn at(footprint: &'a Footprint, is_wanted: impl Fn(Item<'a>) -> bool) -> Self {
        let mut look = Self::default();
        for site in &footprint.sites {
            let (calls, others): (Vec<_>, Vec<_>) =
                site.items().filter(|item| is_wanted(*item)).partition(|item| item.made.thing.call.is_some());
            let mut by_login = BTreeMap::<_, Vec<_>>::new();
            others.into_iter().for_each(|item| by_login.entry(&item.maker.login).or_default().push(item));
            by_login.into_iter().for_each(|(login, items)| look.add_as(site, login, &items));
            calls.into_iter().for_each(|item| look.add(site, site.route(&item.maker.login), &[item], None));
        }
        look
    }

    pub(super) fn add_as(&mut self, site: &'a Site, login: &str, items: &[Item<'a>]) {
        for items in items.chunks(STEP_LIMIT) {
            let (route, number) = (site.route(login), self.steps.len());
            let fallback = site.fallback().filter(|fallback| *fallback != route);
            self.add(site, route, items, None);
            fallback.into_iter().for_each(|route| self.add(site, route, items, Some(number)));
        }
    }

    fn add(&mut self, site: &'a Site, route: Map<String, Value>, items: &[Item<'a>], in_place_of: Option<usize>) {
        let call = items.first().and_then(|item| item.made.thing.call.as_deref());
        let told = |&Item { made, .. }: &Item<'a>| {
            let Thing { kind, name, part, sign, lines, standing, reversal, .. } = &made.thing;
            let (seals, reversal) =
                (reversal.as_ref().map_or(&[][..], |it| it.seals_to_look_for()), reversal.as_deref());
            let (kind, standing, maker, reversal) = (
                *kind,
                *standing,
                made.maker,
                reversal.filter(|_| {
                    self.is_undo && !(*kind == Kind::Directory && part.is_empty() && self.in_use.contains(name))
                }),
            );
            Told { kind, name, part, sign, lines, seals, standing, maker, reversal }
        };
        let things = items.iter().filter(|_| call.is_none()).map(told).collect();
        self.steps.push(Step { number: self.steps.len(), route, things, call, in_place_of, site, items: items.into() });
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The steps of each host, for the request.
    pub fn by_host(&self) -> BTreeMap<&str, Vec<impl Serialize>> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        self.steps.iter().for_each(|step| hosts.entry(step.site.host.as_str()).or_default().push(step));
        hosts
    }

    /// One play for each round of steps. `look.py` fills in the hosts and the variables.
    pub fn playbook(&self) -> String {
        let play = |round| {
            let name = format!("finale_look_{round}");
            let task = json!({"name": name, "action": "{{ finale_module }}", "when": "finale_is_due"});
            json!({"hosts": name, "gather_facts": false, "ignore_unreachable": true, "tasks": [task]})
        };
        Value::from_iter((0..self.by_host().values().map(Vec::len).max().unwrap_or(0)).map(play)).to_string()
    }

    /// The machine that each host has to be.
    pub fn machines(&self) -> ByHost {
        let mut machines = ByHost::new();
        for site in self.steps.iter().map(|step| step.site) {
            let known = machines.entry(site.host.clone()).or_default();
            known.extend((!known.contains(&site.machine)).then(|| site.machine.clone()));
        }
        machines
    }

    /// Each thing, with what the run saw of it if it came to that.
    pub fn sights<'r>(&'r self, run: &'r Run) -> impl Iterator<Item = (Item<'a>, Option<&'r Sight>)> {
        let sight =
            |step: &Step<'_>, at: usize| run.sights.get(&step.number).and_then(|all| all.get(at).or(all.first()));
        let has_seen = |sight: &&Sight| !matches!(sight, Sight::Unseen(_) | Sight::Unreachable(_) | Sight::NoProbe);
        self.steps.iter().filter(|step| step.in_place_of.is_none()).flat_map(move |step| {
            let fallback = self.steps.get(step.number + 1).filter(|next| next.in_place_of.is_some());
            step.items.iter().enumerate().map(move |(at, item)| {
                let second = fallback.and_then(|fallback| sight(fallback, at)).filter(has_seen);
                (*item, sight(step, at).filter(has_seen).or(second).or(sight(step, at)))
            })
        })
    }
}

impl Item<'_> {
    /// The user whom its task became, if it became any.
    pub fn become_user(self) -> Option<String> {
        let route = self.site.route(&self.maker.login);
        (route.get(BECOME)? == true).then(|| route.get(BECOME_USER).and_then(Value::as_str).unwrap_or("root").into())
    }
}

impl Site {
    fn route(&self, login: &str) -> Map<String, Value> {
        let own = self.routes.iter().find(|(other, _)| other == login);
        own.or(self.routes.last()).map(|(_, route)| route.clone()).unwrap_or_default()
    }

    /// A teardown may have removed the user who made a thing. Then root looks, if the playbook has used `become`.
    fn fallback(&self) -> Option<Map<String, Value>> {
        let mut routes = self.routes.iter().rev().map(|(_, route)| route);
        let Some(route) = routes.clone().find(|route| route.get(BECOME) == Some(&true.into())) else {
            return routes.next().cloned();
        };
        let mut route = route.clone();
        route.insert(BECOME_USER.into(), "root".into());
        Some(route)
    }
}
