//! Settles with the other objects what is to stay for them, and takes in what they have left to this one.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, PoisonError};

use finale_apis::{BlockReason, Blocker, EventReason};

use super::Client;
use crate::ansible::footprint::Holders;
use crate::ansible::run::{Places, Run};
use crate::ansible::sharing::{self, Legacies, Legacy};
use crate::ansible::verdict;
use crate::error::Error;
use crate::managed::resource::{CLAIMS_LIMIT, Mark, Marks, Posting};
use crate::managed::{Journal, Neighbour, Removals};
use crate::text;

impl Client {
    /// The next save shows them. Tells whether there are too many.
    pub(super) fn post_claims(&self, journal: &mut Journal) -> bool {
        journal.post(|posting| posting.claims = self.state.history.footprint.claims())
    }

    /// Takes in these bequests, and removes each only once it is saved.
    pub(super) async fn inherit(&mut self, bequests: &[String], journal: &mut Journal) -> Result<(), Error> {
        if bequests.is_empty() {
            return Ok(());
        }
        let mut legacies = Vec::new();
        for name in bequests {
            legacies.extend(journal.read_bequest(name).await?);
        }
        let inherited = sharing::inherit(&mut self.state.history, legacies);
        if !self.spec.object.is_terminating() {
            self.post_claims(journal);
            self.state.pruned = None;
            if inherited.has_lost_something && self.state.applied.take().is_some() {
                journal.warn(EventReason::ClaimLost, &loss("another object")).await;
            }
        }
        if !inherited.out_of_reach.is_empty() {
            let things = text::enumerate(&inherited.out_of_reach, 20);
            let message =
                format!("{things} came from another object, as their machine left the inventory; remove them yourself");
            journal.warn(EventReason::LeftBehind, &message).await;
        }
        self.state.save(journal).await?;
        for name in bequests {
            journal.remove_bequest(name).await?;
        }
        Ok(())
    }

    /// After an apply has been saved. It is an error if a teardown beside it took what it had found in place.
    pub(super) async fn meet_neighbours(
        &mut self,
        run: &Run,
        removals: &Removals,
        is_cut: bool,
        journal: &mut Journal,
    ) -> Result<(), Error> {
        if is_cut {
            let message = format!(
                "its claims take more than {CLAIMS_LIMIT} marks, so another object's teardown may remove some of its work; \
                 split it into several objects"
            );
            journal.warn(EventReason::TooManyThings, &message).await;
        }
        if journal.posting().claims.is_empty() {
            return Ok(());
        }
        let (neighbours, own) = (journal.neighbours().await?.all, &self.spec.object.key);
        let mut conflicts = Vec::new();
        for (file, host, neighbour) in self.state.history.footprint.conflicts(run, &neighbours) {
            conflicts.push(format!("{} writes other content to {file} on {host}", neighbour.name_for(own)));
        }
        if !conflicts.is_empty() {
            let message =
                format!("{}, and the last apply wins. Let only one of them write it", text::enumerate(conflicts, 5));
            journal.warn(EventReason::ConflictingContent, &message).await;
        }
        let has_taken =
            |other: &&Arc<Neighbour>| other.key != *own && other.posting.removed.meets(&journal.posting().claims);
        let remover = removals.lock().unwrap_or_else(PoisonError::into_inner).iter().find(has_taken).cloned();
        let Some(remover) = remover else { return Ok(()) };
        let message = loss(&remover.name_for(own));
        self.state.applied = None;
        self.state.save(journal).await?;
        Err(message.into())
    }

    /// Withdraws the object's claims, and hands over what others claim. Until `end_turn`, none of them decides on it.
    pub(super) async fn settle(&mut self, will_act: bool, journal: &mut Journal) -> Result<Option<Blocker>, Error> {
        if let Some(blocker) = self.hand_over(will_act, journal).await? {
            return Ok(Some(blocker));
        }
        // It does not wait for what it uses itself, or two could wait for each other.
        let own = self.stake().into_iter().filter(|(at, it)| !journal.posting().using.has(at, *it)).collect();
        let user = journal.outwait_users(&own).await?.map(|user| user.name_for(&self.spec.object.key));
        let message = |user| format!("the teardown of {user} may need things that this one removes, and comes first");
        Ok(user.map(|user| Blocker::new(BlockReason::InUse, message(user))))
    }

    async fn hand_over(&mut self, will_act: bool, journal: &mut Journal) -> Result<Option<Blocker>, Error> {
        let (object, key) = (&self.spec.object, self.spec.object.key.clone());
        // An object that is blocked is observed again and again, and that is worth no write.
        if !will_act && journal.posting().claims.is_empty() && journal.known_bequests().is_empty() {
            let (neighbours, mut history) = (journal.neighbours().await?, self.state.history.clone());
            if sharing::hand_over(&self.spec, &mut history, &Holders::new(&neighbours.all, &object.key)).is_empty() {
                self.state.history = history;
                self.meet(neighbours.all);
                return Ok(None);
            }
        }
        let neighbours = match self.take_turn(self.stake(), journal).await? {
            Ok(neighbours) => neighbours,
            Err(blocker) => return Ok(Some(blocker)),
        };
        // It is taken in only once the heirs have it.
        let (mut history, before) = (self.state.history.clone(), self.stake());
        deliver(sharing::hand_over(&self.spec, &mut history, &Holders::new(&neighbours, &key)), journal).await?;
        self.state.history = history;
        self.meet(neighbours);
        let stake = self.stake();
        let is_shared = stake.len() < before.len();
        if is_shared {
            let own: HashSet<_> = stake.iter().collect();
            journal.post(|posting| posting.using = before.iter().filter(|it| !own.contains(it)).copied().collect());
        }
        // With nothing in common, no other object waits for the turn to end, and the next save is early enough.
        journal.post(|posting| (posting.claims, posting.removing) = (Marks::default(), stake.into_iter().collect()));
        if is_shared {
            self.state.save(journal).await?;
        }
        Ok(None)
    }

    /// What the deletion may remove, as far as no other object has been seen to claim it.
    fn stake(&self) -> Vec<(Places, Mark)> {
        let holders = Holders::new(&self.neighbours, &self.spec.object.key);
        let mut stake = self.state.history.footprint.at_stake(verdict::may_pass(&self.spec), true);
        stake.retain(|(places, mark)| holders.of(*places, [*mark]).is_none());
        stake
    }

    fn meet(&mut self, neighbours: Vec<Arc<Neighbour>>) {
        let known: HashSet<_> = neighbours.iter().map(Arc::as_ptr).collect();
        self.neighbours.retain(|earlier| !known.contains(&Arc::as_ptr(earlier)));
        self.neighbours.splice(0..0, neighbours);
    }

    /// Also takes in what others have left in their own turns.
    pub(super) async fn take_turn(
        &mut self,
        stake: Vec<(Places, Mark)>,
        journal: &mut Journal,
    ) -> Result<Result<Vec<Arc<Neighbour>>, Blocker>, Error> {
        match journal.take_turn(stake.into_iter().collect()).await? {
            Ok(neighbours) => self.inherit(&neighbours.bequests, journal).await.map(|()| Ok(neighbours.all)),
            Err(rival) => {
                let rival = rival.name_for(&self.spec.object.key);
                let message = format!("{rival} is removing things that this object has too, and that comes first");
                Ok(Err(Blocker::new(BlockReason::InUse, message)))
            }
        }
    }

    /// Saves the state, and has each object applied again that has come to claim any of what was `removed`.
    pub(super) async fn end_turn(&mut self, removed: Vec<(Places, Mark)>, journal: &mut Journal) -> Result<(), Error> {
        journal.post(Posting::end_turn);
        if removed.is_empty() {
            return self.state.save(journal).await;
        }
        journal
            .post(|posting| (posting.removed, posting.removed_at) = (removed.into_iter().collect(), Some(text::now())));
        // Before the save too, since that may fail or be cut short, and a second run would find nothing to remove.
        let told = tell_of_loss(&HashSet::new(), journal).await.unwrap_or_default();
        self.state.save(journal).await?;
        tell_of_loss(&told, journal).await.map(drop)
    }
}

/// Returns the UIDs of the objects that it has told.
async fn tell_of_loss(but: &HashSet<String>, journal: &Journal) -> Result<HashSet<String>, Error> {
    let mut robbed = journal.neighbours().await?.all;
    robbed.retain(|other| !but.contains(&other.uid) && other.posting.claims.meets(&journal.posting().removed));
    deliver(robbed.iter().map(|other| (&**other, Legacy::Loss)).collect(), journal).await?;
    Ok(robbed.iter().map(|other| other.uid.clone()).collect())
}

pub(super) async fn deliver(legacies: Legacies<'_>, journal: &Journal) -> Result<(), Error> {
    let mut by_heir = BTreeMap::new();
    for (heir, legacy) in legacies {
        by_heir.entry(&heir.uid).or_insert((heir, Vec::new())).1.push(legacy);
    }
    for (heir, legacies) in by_heir.into_values() {
        journal.bequeath(heir, &legacies).await?;
    }
    Ok(())
}

fn loss(remover: &str) -> String {
    format!("{remover} has removed something that this object claims, so this one is applied again")
}
