//! An object, and all that it waits for, directly or not.

use std::collections::HashMap;

use serde::Serialize;

use super::diagnosis::{Diagnosis, State};
use crate::managed::Object;
use crate::managed::resource::{Graph, Node};

/// Flat, so that no length of chain can exhaust the stack. The first link is the object that was asked about.
pub(super) struct Chain<'a> {
    pub links: Vec<Link<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Link<'a> {
    #[serde(flatten)]
    pub diagnosis: Diagnosis<'a>,
    /// The positions of its referrers.
    pub waits_for: Vec<usize>,
    /// Those of them that were first reached from here, led by the one with the most pressing cause.
    #[serde(skip)]
    pub branches: Vec<usize>,
}

impl<'a> Chain<'a> {
    pub fn follow(root: &'a Object, objects: &'a [Object]) -> Self {
        let graph: Graph = objects.iter().map(Node::of).collect();
        let by_uid: HashMap<_, _> = objects.iter().map(|object| (object.uid(), object)).collect();
        let link = |object| Link { diagnosis: Diagnosis::of(object), waits_for: Vec::new(), branches: Vec::new() };
        let (mut links, mut positions) = (vec![link(root)], HashMap::from([(root.uid(), 0)]));
        let mut at = 0;
        while let Some(Link { diagnosis, .. }) = links.get(at) {
            let mut referrers =
                if diagnosis.waits_for_referrers() { graph.awaited_by(diagnosis.object.uid()) } else { Vec::new() };
            referrers.sort_by_key(|node| &node.key);
            for &referrer in referrers.iter().filter_map(|node| by_uid.get(node.uid.as_str())) {
                let position = *positions.entry(referrer.uid()).or_insert(links.len());
                if position == links.len() {
                    links.push(link(referrer));
                    links[at].branches.push(position);
                }
                links[at].waits_for.push(position);
            }
            at += 1;
        }
        put_causes_first(&mut links);
        Self { links }
    }
}

fn put_causes_first(links: &mut [Link<'_>]) {
    // A branch comes after its stem, so going backwards meets it first.
    let mut worst: Vec<State> = links.iter().map(|link| link.diagnosis.state).collect();
    for (at, link) in links.iter_mut().enumerate().rev() {
        link.branches.sort_by_key(|branch| worst[*branch]);
        if let Some(&first) = link.branches.first() {
            worst[at] = worst[at].min(worst[first]);
        }
    }
}
