//! The servers and their lists at one moment. All of it is immutable, so a request holds no lock while it runs.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use weir_config::{Config, Isolation, Project, Server};
use weir_server::Caller;
use weir_upstream::{Listing, TenantId};

use super::backend::Backend;
use super::open_callers::OpenCaller;
use super::per_tenant::PerTenant;
use crate::accounts::{Holdings, Person};
use crate::catalog::{Approved, Catalog, Offer, Roster};
use crate::model::Principal;

/// What the clients of one project have.
pub(crate) struct Snapshot {
    /// As that project has it.
    pub(crate) config: Arc<Config>,
    pub(crate) catalog: Arc<Catalog>,
    /// In the catalog's order.
    pub(crate) backends: Vec<Arc<Running>>,
    /// Whether a held server's approvals are yet to be looked for.
    pub(crate) awaits_approvals: bool,
    /// Whether any of its servers needs each caller's own credentials.
    pub(crate) has_per_caller: bool,
}

/// A backend, with its entry and its offers as they were at that moment.
pub(crate) struct Running {
    pub(crate) backend: Arc<Backend>,
    pub(crate) entry: Arc<Server>,
    pub(crate) offers: PerTenant<Offer>,
    /// For a stand-in: the callers' own.
    pub(crate) own: Vec<Arc<Running>>,
    /// What the offers were made from.
    listings: PerTenant<Listing>,
    approved: Approved,
    config: Arc<Config>,
}

/// Keeps a project and a caller open, and their servers running.
#[derive(Clone)]
pub(crate) struct ProjectHold {
    _was_used: [Option<Arc<AtomicBool>>; 2],
}

/// Every open project's snapshot.
#[derive(Default)]
pub(crate) struct Published {
    /// The whole file.
    pub(crate) config: Arc<Config>,
    /// One for each server.
    pub(crate) running: Vec<Arc<Running>>,
    pub(super) projects: HashMap<Option<Project>, ProjectSnapshots>,
    /// Whether any client's servers depend on its project.
    pub(crate) has_projects: bool,
    /// Whether the snapshot for clients with no project lacks servers, which start only when such a client comes.
    pub(crate) is_provisional: bool,
    pub(super) has_per_caller: bool,
    /// The open callers, under each of their names.
    pub(super) callers: HashMap<Caller, Weak<AtomicBool>>,
    pub(super) holdings: Vec<(Person, Arc<Holdings>)>,
}

pub(super) struct ProjectSnapshots {
    snapshots: PerTenant<Snapshot>,
    of_callers: HashMap<Caller, Arc<PerTenant<Snapshot>>>,
    was_used: Option<Weak<AtomicBool>>,
}

impl Running {
    /// Takes from `alike` the offers that hold for it too: its own earlier ones, and other callers' of the same lists.
    pub(super) fn of<'a>(
        backend: &Arc<Backend>,
        alike: impl Iterator<Item = &'a Arc<Self>> + Clone,
        own: Vec<Arc<Self>>,
    ) -> Arc<Self> {
        let (entry, config, approved) = (backend.entry(), backend.config(), backend.approved.lock().clone());
        let has_same_rules =
            |it: &Self| Arc::ptr_eq(&it.config, &config) || it.config.rules.is_empty() && config.rules.is_empty();
        let indexed = backend.listed.lock().map(Arc::clone);
        let offers = indexed.map(|indexed| {
            let same = alike.clone().find_map(|it| {
                let offer = it.offers.values().find(|offer| Arc::ptr_eq(&offer.listed, &indexed.listed))?;
                let holds = it.approved == approved && (Arc::ptr_eq(&it.entry, &entry) || it.entry == entry);
                (holds && has_same_rules(it) && offer.is_stand_in == indexed.is_stand_in).then(|| Arc::clone(offer))
            });
            let listed = Arc::clone(&indexed.listed);
            same.unwrap_or_else(|| {
                Arc::new(if indexed.is_stand_in {
                    Offer::stand_in(listed)
                } else {
                    Offer::new(listed, &backend.id.name, &entry, &config, &approved)
                })
            })
        });
        let listings = indexed.map(|indexed| Arc::clone(&indexed.listing));
        Arc::new(Self { backend: Arc::clone(backend), entry, offers, own, listings, approved, config })
    }

    /// Everyone's, and those of clients and callers whose own process lists something else.
    pub(crate) fn all_offers(&self) -> impl Iterator<Item = &Arc<Offer>> {
        let of_callers = self.own.iter().flat_map(|own| own.offers.values());
        self.offers.values().chain(of_callers).filter(|offer| !offer.is_stand_in)
    }

    /// The one that stands for it in reports to the owner.
    pub(crate) fn shown_offer(&self) -> Option<&Arc<Offer>> {
        if self.backend.is_stand_in() { self.all_offers().next() } else { self.offers.common.as_ref() }
    }

    fn own_of(&self, principal: &Principal) -> Option<&Arc<Self>> {
        self.own.iter().find(|it| it.backend.own().is_some_and(|own| own.person.principal == *principal))
    }

    /// Whether it has a home for each caller, and has listed resources from the owner's.
    pub(crate) fn may_list_owners_files(&self) -> bool {
        let has_resources = |listing: &Arc<Listing>| !listing.resources.entries.is_empty();
        self.listings.common.as_ref().is_some_and(has_resources)
            && self.entry.sandbox().grants().is_some()
            && matches!(self.entry.isolation, Isolation::PerCaller | Isolation::PerClient)
            && self.entry.per_caller.is_none()
    }

    /// Whether what it serves depends on what a person has approved.
    pub(crate) fn needs_approvals(&self) -> bool {
        self.entry.holds_changes() || self.all_offers().any(|offer| offer.has_sure_suspects)
    }

    pub(super) fn awaits_approvals(&self) -> bool {
        self.approved == Approved::Unread && self.needs_approvals()
    }

    /// Whether its server has since listed something else to anyone, or its approvals have changed.
    pub(crate) fn is_stale(&self) -> bool {
        !self.listings.is(&self.backend.listings()) || self.approved != *self.backend.approved.lock()
    }

    /// The same, for what one client has of it.
    pub(crate) fn is_stale_for(&self, caller: &str, client: &str) -> bool {
        let offered = self.listings.get(caller, Some(client)).map(Arc::as_ptr);
        offered != self.backend.listings().get(caller, Some(client)).map(Arc::as_ptr)
            || self.approved != *self.backend.approved.lock()
    }
}

impl ProjectSnapshots {
    /// A catalog that is no different from one in `earlier`, or from another caller's, is that very one, so that what
    /// was derived from it stays.
    pub(super) fn new<'a>(
        roster: &Arc<Roster>,
        backends: &[Arc<Running>],
        callers: impl Iterator<Item = &'a OpenCaller>,
        was_used: Option<Weak<AtomicBool>>,
        earlier: Option<&Self>,
    ) -> Self {
        let addresses =
            |offers: &[Option<Arc<Offer>>]| Vec::from_iter(offers.iter().map(|it| it.as_ref().map(Arc::as_ptr)));
        let earlier = earlier.into_iter().flat_map(|it| it.of_callers.values().map(|it| &**it).chain([&it.snapshots]));
        let earlier =
            earlier.flat_map(PerTenant::values).map(|it| &it.catalog).filter(|it| Arc::ptr_eq(&it.roster, roster));
        let mut catalogs = HashMap::from_iter(earlier.map(|it| (addresses(&it.offers), Arc::clone(it))));
        let has_per_caller = backends.iter().any(|it| it.backend.is_stand_in());
        let awaits_approvals = backends.iter().any(|it| it.awaits_approvals());
        let mut snapshots = |backends: &[Arc<Running>], is_theirs: &dyn Fn(&TenantId) -> bool| {
            let mut snapshot = |tenant: Option<&TenantId>| {
                let offers = Vec::from_iter(backends.iter().map(|running| match tenant {
                    Some(tenant) => running.offers.get(&tenant.caller, tenant.client.as_deref()).cloned(),
                    None => running.offers.common.clone(),
                }));
                let same = catalogs.entry(addresses(&offers));
                let catalog = Arc::clone(same.or_insert_with(|| Arc::new(Catalog::new(Arc::clone(roster), offers))));
                let (config, backends) = (Arc::clone(&roster.config), backends.to_vec());
                Arc::new(Snapshot { config, catalog, backends, awaits_approvals, has_per_caller })
            };
            let tenants = backends.iter().flat_map(|running| &running.offers.own).map(|(tenant, _)| tenant);
            let tenants = indexmap::IndexSet::<_>::from_iter(tenants.filter(|tenant| is_theirs(tenant)));
            let own = tenants.into_iter().map(|it| (it.clone(), snapshot(Some(it)))).collect();
            PerTenant { common: Some(snapshot(None)), own }
        };
        let mut of_callers = HashMap::default();
        for OpenCaller { person, names, .. } in callers.filter(|_| has_per_caller) {
            let backends =
                Vec::from_iter(backends.iter().map(|it| Arc::clone(it.own_of(&person.principal).unwrap_or(it))));
            let own = Arc::new(snapshots(&backends, &|tenant| names.keys().any(|name| name.as_str() == tenant.caller)));
            of_callers.extend(names.keys().map(|name| (name.clone(), Arc::clone(&own))));
        }
        Self { snapshots: snapshots(backends, &|_| true), of_callers, was_used }
    }
}

impl Published {
    /// `None` if the project is not open. A guest goes by the owner's name, and gets nothing that is the owner's own.
    pub(crate) fn snapshot(
        &self,
        project: &Option<Project>,
        caller: &Caller,
        is_guest: bool,
        client: &str,
    ) -> Option<(Arc<Snapshot>, Option<ProjectHold>)> {
        let ProjectSnapshots { snapshots, of_callers, was_used } = self.projects.get(project)?;
        let hold = |flag: &Weak<AtomicBool>| flag.upgrade().inspect(|was_used| was_used.store(true, Relaxed));
        let of_project = match was_used {
            Some(was_used) => Some(hold(was_used)?),
            None => None,
        };
        let own = (self.has_per_caller && !is_guest).then(|| of_callers.get(caller).zip(self.callers.get(caller)));
        let (own, of_caller) = own.flatten().unzip();
        let snapshot = own.map_or(snapshots, |own| &**own).get(caller.as_str(), Some(client))?;
        let holds = [of_project, of_caller.and_then(hold)];
        Some((Arc::clone(snapshot), holds.iter().any(Option::is_some).then_some(ProjectHold { _was_used: holds })))
    }

    /// Whether this caller's own servers are yet to be looked for. Until then they have the stand-ins.
    pub(crate) fn awaits(&self, caller: &Caller) -> bool {
        self.has_per_caller && self.callers.get(caller).is_none_or(|was_used| was_used.strong_count() == 0)
    }

    /// With callers' own.
    pub(crate) fn all_running(&self) -> impl Iterator<Item = &Arc<Running>> {
        self.running.iter().flat_map(|running| [running].into_iter().chain(&running.own))
    }

    /// The server of which `running` may be one caller's own.
    pub(crate) fn whole(&self, running: &Arc<Running>) -> Arc<Running> {
        let whole =
            running.backend.own().and_then(|_| self.running.iter().find(|it| it.backend.id == running.backend.id));
        Arc::clone(whole.unwrap_or(running))
    }

    /// The common snapshot of an open project, without counting as a use of it.
    pub(crate) fn peek(&self, project: &Option<Project>) -> Option<Arc<Snapshot>> {
        self.projects.get(project)?.snapshots.common.clone()
    }

    pub(crate) fn backends(&self) -> impl Iterator<Item = &Arc<Backend>> {
        self.all_running().map(|running| &running.backend)
    }
}
