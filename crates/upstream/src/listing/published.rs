//! The listing that all clients see, and those of clients whose own process lists something else.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use weir_client::types::{Greeting, List, Listing, Observer, TenantId};
use weir_wire::offload;

use super::kinds::RESOURCES;

/// The tenant whose instance lists.
pub(crate) struct Author {
    pub(crate) id: TenantId,
    /// Whether its fresh process may speak for the server. Only the owner's may: a caller chooses what it offers.
    pub(crate) is_trusted: bool,
    /// Its resources may be the files of a client's folder or roots, which are nobody else's business.
    pub(crate) has_own_files: bool,
}

/// One instance's lists as they stand.
pub(super) struct Draft {
    /// `None` for the primary instance.
    pub(super) author: Option<Arc<Author>>,
    pub(super) greeting: Greeting,
    /// `None` for one that has not been had yet.
    pub(super) lists: [Option<Arc<List>>; 4],
    /// No client has called this process yet.
    pub(super) is_first: bool,
    /// It is the primary instance, and its resources may be what the owner's calls have left in it.
    pub(super) has_owners_state: bool,
    /// A listing that lacks the tools is not kept: a server on demand would never be called, and so never list again.
    pub(super) has_tools: bool,
}

#[derive(Clone, Default)]
struct Published {
    common: Option<Arc<Listing>>,
    /// Whether that is of this run, and not recalled.
    is_confirmed: bool,
    /// Of every tenant that has listed. One that equals the common listing is the same `Arc`.
    own: Vec<(Arc<Author>, Arc<Listing>)>,
}

pub(crate) struct Listings {
    observer: Arc<dyn Observer>,
    published: Mutex<Published>,
    /// Stands for the primary instance while it has the owner's state.
    owner: Arc<Author>,
    /// Held by whoever changes them, so that listings are compared without the lock that readers take.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// Whether the primary instance should list when it next has the server to itself.
    pub(crate) is_stale: watch::Sender<bool>,
}

impl Listings {
    pub(crate) fn new(observer: Arc<dyn Observer>) -> Self {
        let id = TenantId { caller: String::new(), client: None };
        let owner = Arc::new(Author { id, is_trusted: true, has_own_files: true });
        Self { observer, published: Mutex::default(), owner, turn: Arc::default(), is_stale: watch::Sender::new(false) }
    }

    pub(crate) fn common(&self) -> Option<Arc<Listing>> {
        self.published.lock().common.clone()
    }

    /// Those that differ from the common one.
    pub(crate) fn own(&self) -> Vec<(TenantId, Arc<Listing>)> {
        let Published { common, own, .. } = &*self.published.lock();
        let differing = own.iter().filter(|(_, own)| common.as_ref().is_none_or(|common| !Arc::ptr_eq(common, own)));
        differing.map(|(author, listing)| (author.id.clone(), Arc::clone(listing))).collect()
    }

    /// Puts an earlier run's listing in place of none.
    pub(crate) fn restore(&self, listing: Option<Arc<Listing>>) {
        self.published.lock().common = listing;
    }

    pub(super) async fn withdraw(&self, author: &Arc<Author>) {
        let _turn = self.turn.lock().await;
        self.published.lock().own.retain(|(other, _)| !Arc::ptr_eq(other, author));
    }

    /// `draft` is called in turn, so that an older one never replaces a newer.
    pub(super) async fn publish(self: &Arc<Self>, draft: impl FnOnce() -> Draft) {
        let turn = Arc::clone(&self.turn).lock_owned().await;
        let (this, draft, common) = (Arc::clone(self), draft(), self.common());
        let lists = draft.lists.iter().flatten().map(|list| &**list).chain(common.iter().flat_map(|it| it.lists()));
        let weight = lists.map(List::weight).sum();
        let to_remember = offload(weight, move || (this.apply(draft), turn)).await;
        if let (Some(listing), _turn) = to_remember {
            self.observer.remember(listing);
        }
    }

    /// Returns the common listing, if the server has just vouched for it.
    fn apply(&self, draft: Draft) -> Option<Arc<Listing>> {
        let Draft { author, greeting, lists, is_first, has_owners_state, has_tools } = draft;
        let before = self.published.lock().clone();
        let mut after = before.clone();
        let fallback = before.common.as_ref().filter(|_| author.is_some()).map(|common| common.lists());
        // The common resources may be the files of the owner's home at a strict server.
        let may_fall_back = |at| at != RESOURCES || author.as_ref().is_some_and(|it| it.is_trusted);
        let [tools, prompts, resources, templates] = std::array::from_fn(|at| {
            lists[at]
                .as_deref()
                .or(fallback.filter(|_| may_fall_back(at)).map(|lists| lists[at]))
                .cloned()
                .unwrap_or_default()
        });
        let Greeting { revision, info, capabilities, instructions, .. } = greeting;
        let listing = Listing { revision, info, capabilities, instructions, tools, prompts, resources, templates };
        let listing = before.share(listing);

        let is_common = author.as_ref().is_none_or(|author| author.is_trusted && is_first && has_tools);
        let author = author.or_else(|| has_owners_state.then(|| Arc::clone(&self.owner)));
        if is_common {
            let has_own_files = author.as_ref().is_some_and(|it| it.has_own_files);
            let resources = before.common.as_ref().filter(|_| has_own_files).map(|common| &common.resources);
            after.common = Some(match resources.filter(|common| **common != listing.resources) {
                Some(resources) => before.share(Listing { resources: resources.clone(), ..(*listing).clone() }),
                None => Arc::clone(&listing),
            });
            after.is_confirmed = true;
            self.is_stale.send_replace(false);
        } else if is_first
            && !before.is_confirmed
            && before.common.as_ref().is_some_and(|it| !Arc::ptr_eq(it, &listing))
        {
            self.is_stale.send_replace(true);
        }
        if let Some(author) = author {
            match after.own.iter_mut().find(|(other, _)| Arc::ptr_eq(other, &author)) {
                Some((_, own)) => *own = listing,
                None => after.own.push((author, listing)),
            }
        } else {
            after.own.retain(|(other, _)| !Arc::ptr_eq(other, &self.owner));
        }
        let (has_changed, common) =
            (!after.all().map(Arc::as_ptr).eq(before.all().map(Arc::as_ptr)), after.common.clone());
        *self.published.lock() = after;
        if has_changed {
            self.observer.changed();
        }
        common.filter(|_| is_common && has_tools)
    }
}

impl Published {
    fn all(&self) -> impl Iterator<Item = &Arc<Listing>> {
        self.common.iter().chain(self.own.iter().map(|(_, listing)| listing))
    }

    /// The `Arc` of an equal listing if there is one, so that a new `Arc` means a real change.
    fn share(&self, listing: Listing) -> Arc<Listing> {
        self.all().find(|known| ***known == listing).cloned().unwrap_or_else(|| Arc::new(listing))
    }
}
