//! One running server: a config entry joined to its upstream.
//!
//! An entry that needs each caller's own credentials has a backend for each caller who has them, so that no process,
//! session, list, log or cached result is shared. Everyone else has its *stand-in*, which reaches nothing.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use weir_bounds::{Bounds, Limit, Shares};
use weir_config::{Config, Isolation, Server, Start};
use weir_store::Recorder;
use weir_upstream::{Listing, Observer, Settings, State, Upstream};

use super::alike::Alike;
use super::host::Host;
use super::per_tenant::PerTenant;
use super::saved_lists::SavedLists;
use super::source::{Current, Source};
use crate::accounts::{OwnValues, stand_in_listing};
use crate::catalog::{Approved, Listed, starts_for_each_client};
use crate::model::ServerId;

/// So many times `list_wait_secs` a list waits for an editor's or a caller's own server with no saved lists.
/// Without Weir the client would have waited for it too, and some list only once.
const FIRST_LIST_WAITS: u32 = 6;

pub(crate) struct Backend {
    pub(crate) id: ServerId,
    /// No other backend of this process has had it. A service keeps what it knows of one under this.
    pub(crate) serial: u64,
    pub(crate) upstream: Upstream,
    pub(crate) bounds: Bounds,
    pub(crate) shares: Shares,
    pub(crate) recorder: Recorder,
    /// Its callers' own backends share this with the stand-in, like the next two.
    pub(crate) approved: Arc<Mutex<Approved>>,
    stand_in_listing: Option<Arc<Listing>>,
    alike: Arc<Alike>,
    /// Rises when results that were cached for it must be forgotten.
    generation: AtomicU64,
    source: Arc<Source>,
    /// Its listings, as last indexed.
    pub(super) listed: Mutex<PerTenant<Indexed>>,
    /// Held while they are.
    pub(super) indexing: Arc<tokio::sync::Mutex<()>>,
    started: Instant,
}

pub(super) struct Indexed {
    /// As the backend gave it. What was made of it may be another caller's copy of the same.
    pub(super) listing: Arc<Listing>,
    pub(super) listed: Arc<Listed>,
    pub(super) is_stand_in: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Starting,
    Ready,
    /// Nothing runs until a client needs it.
    Idle,
    Failed,
    #[default]
    Stopped,
    Disabled,
    /// Its entry in the config is malformed.
    Invalid,
}

impl ServerState {
    pub fn as_str(self) -> &'static str {
        ["starting", "ready", "idle", "failed", "stopped", "disabled", "invalid"][self as usize]
    }
}

impl From<State> for ServerState {
    fn from(state: State) -> Self {
        match state {
            State::Starting => Self::Starting,
            State::Ready => Self::Ready,
            State::Idle => Self::Idle,
            State::Failed => Self::Failed,
            State::Stopped => Self::Stopped,
        }
    }
}

impl Backend {
    /// `own` makes it one caller's, beside that stand-in.
    pub(super) fn start(
        id: ServerId,
        entry: &Server,
        config: &Arc<Config>,
        host: &Arc<Host>,
        predecessor: Option<CancellationToken>,
        own: Option<(OwnValues, &Self)>,
    ) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let bounds = host.bounds.for_server(&id.name, &config.limits.overlaid(&entry.limits));
        let (serial, (own, stand_in)) = (SERIALS.fetch_add(1, Relaxed), own.unzip());
        let recorder = match stand_in {
            Some(stand_in) => stand_in.recorder.with_own_secrets(),
            None => host.store.recorder(&id.key(), &bounds, entry.record_payloads),
        };
        let stand_in_listing = match stand_in {
            Some(stand_in) => stand_in.stand_in_listing.clone(),
            None => entry.per_caller.as_ref().map(|_| Arc::new(stand_in_listing(&id.name, entry))),
        };
        let owner = host.placement.owner_of(&id, entry);
        let source = Arc::new(Source {
            id: id.clone(),
            serial,
            own,
            host: Arc::clone(host),
            bounds: bounds.clone(),
            recorder: recorder.clone(),
            saved_lists: SavedLists::new(&host.store, &id.key(), &host.tasks),
            predecessor,
            current: Mutex::new(Current { entry: Arc::new(entry.clone()), config: Arc::clone(config), owner }),
            installed: Mutex::default(),
        });
        source.hide_from_history(&[]);
        let resolving = Arc::clone(&source);
        let settings = Settings {
            isolation: match entry.isolation {
                Isolation::Shared => weir_upstream::Isolation::Shared,
                Isolation::PerCaller if stand_in.is_some() => weir_upstream::Isolation::Shared,
                Isolation::PerCaller => weir_upstream::Isolation::PerCaller,
                Isolation::PerClient => weir_upstream::Isolation::PerClient,
                Isolation::Exclusive => weir_upstream::Isolation::Exclusive,
            },
            prefers_legacy: entry.prefers_legacy(),
            roots: entry.roots.clone(),
            warden: host.warden.clone(),
            ..Settings::new(&id.name, move || resolving.resolve())
        };
        let observer = Arc::clone(&source) as Arc<dyn Observer>;
        let upstream = match &stand_in_listing {
            Some(listing) if stand_in.is_none() => {
                Upstream::fixed(settings, bounds.clone(), observer, Arc::clone(listing))
            }
            None if entry.start != Start::OnDemand => Upstream::start(settings, bounds.clone(), observer),
            _ => Upstream::on_demand(settings, bounds.clone(), observer),
        };
        let backend = Self {
            id,
            serial,
            upstream,
            shares: Shares::of(&[Limit::CallsPerServer, Limit::QueuePerServer], &bounds),
            bounds,
            recorder,
            approved: stand_in.map(|it| Arc::clone(&it.approved)).unwrap_or_default(),
            stand_in_listing,
            alike: stand_in.map(|it| Arc::clone(&it.alike)).unwrap_or_default(),
            generation: AtomicU64::new(0),
            source,
            listed: Mutex::default(),
            indexing: Arc::default(),
            started: Instant::now(),
        };
        if backend.is_stand_in() {
            backend.index();
        }
        backend
    }

    /// Whose it is, and what it has of theirs, if it is one caller's.
    pub(crate) fn own(&self) -> Option<&OwnValues> {
        self.source.own.as_ref()
    }

    pub(crate) fn is_stand_in(&self) -> bool {
        self.stand_in_listing.is_some() && self.own().is_none()
    }

    /// Whether it was started with just this.
    pub(super) fn was_started_with(&self, own: Option<&(OwnValues, &Self)>) -> bool {
        self.own().zip(own).is_none_or(|(then, (now, stand_in))| {
            (then.stamp, &then.person) == (now.stamp, &now.person) && Arc::ptr_eq(&self.alike, &stand_in.alike)
        })
    }

    pub(crate) fn entry(&self) -> Arc<Server> {
        Arc::clone(&self.source.current.lock().entry)
    }

    pub(super) fn config(&self) -> Arc<Config> {
        Arc::clone(&self.source.current.lock().config)
    }

    /// Follows an edit of the config, restarting only if its connection changed. Returns false, changing nothing, if the
    /// edit needs a new backend.
    pub(super) fn follow(&self, entry: &Server, config: &Arc<Config>) -> bool {
        let old = self.entry();
        let fixed = |it: &Server| (it.isolation, it.start, it.prefers_legacy(), it.per_caller.is_some());
        if fixed(&old) != fixed(entry) || old.roots != entry.roots {
            return false;
        }
        let needs_restart = !old.same_connection(entry);
        if old.holds_changes() && !entry.holds_changes() {
            *self.approved.lock() = Approved::Unread;
        }
        let mut current = self.source.current.lock();
        (current.entry, current.config) = (Arc::new(entry.clone()), Arc::clone(config));
        drop(current);
        if needs_restart || old.cache() != entry.cache() {
            self.generation.fetch_add(1, SeqCst);
        }
        self.recorder.set_payloads(entry.record_payloads);
        self.bounds.apply(&config.limits.overlaid(&entry.limits));
        self.upstream.limits_changed();
        if needs_restart {
            self.upstream.restart();
        }
        true
    }

    /// Starts it afresh, without the results that were cached for it.
    pub(crate) fn restart(&self) {
        self.generation.fetch_add(1, SeqCst);
        self.upstream.restart();
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(SeqCst)
    }

    /// Starts, stops or redirects a server for one replica, if its owner has changed.
    pub(crate) fn follow_owner(&self) {
        let mut current = self.source.current.lock();
        let owner = self.source.host.placement.owner_of(&self.id, &current.entry);
        if std::mem::replace(&mut current.owner, owner) != owner {
            drop(current);
            self.upstream.restart();
        }
    }

    pub(crate) fn runs_here(&self) -> bool {
        let current = self.source.current.lock();
        matches!(self.source.host.placement.stand_in(&self.id, &current.entry, current.owner), Ok(None))
    }

    /// What the server lists at this moment.
    pub(crate) fn listings(&self) -> PerTenant<Listing> {
        // A caller whose credentials do not work needs the way to their page.
        let has_failed = |_: &&Arc<Listing>| self.upstream.status().last_error.is_some();
        let common = self.upstream.listing().or_else(|| self.stand_in_listing.as_ref().filter(has_failed).cloned());
        PerTenant { common, own: self.upstream.own_listings() }
    }

    pub(super) fn is_indexed(&self) -> bool {
        self.listings().is(&self.listed.lock().map(|listed| Arc::clone(&listed.listing)))
    }

    /// Takes as long as its lists are large.
    pub(super) fn index(&self) {
        let (known, entry) = (Vec::from_iter(self.listed.lock().values().cloned()), self.entry());
        let credentials = self.upstream.credentials();
        let listed = self.listings().map(|listing| {
            let same = known.iter().find(|indexed| Arc::ptr_eq(&indexed.listing, listing)).cloned();
            same.unwrap_or_else(|| {
                let index = |listing| Listed::new(&self.id.name, listing, entry.is_remote(), &credentials);
                let listed = match self.stand_in_listing {
                    Some(_) => self.alike.share(listing, &credentials, index),
                    None => Arc::new(index(Arc::clone(listing))),
                };
                let is_stand_in = self.stand_in_listing.as_ref().is_some_and(|it| Arc::ptr_eq(it, listing));
                Arc::new(Indexed { listing: Arc::clone(listing), listed, is_stand_in })
            })
        });
        let (all, runs_here) = (|| listed.values().map(|indexed| &indexed.listed), self.runs_here());
        all().filter(|_| entry.holds_changes()).for_each(|listed| _ = listed.fingerprints());
        all().for_each(|listed| if runs_here { _ = listed.suspects() } else { listed.skip_scan() });
        *self.listed.lock() = listed;
    }

    /// Waits, within `list_wait_secs`, for what it lists to this client to be current. For a first start that time runs from the start,
    /// so a server that never answers delays the first few lists only.
    pub(crate) async fn settled(&self, caller: &str, client: &str) {
        let (patience, entry) = (self.bounds[Limit::ListWaitSecs].duration(), self.entry());
        // An earlier run's listing would show tools that have changed since as approved.
        if self.started.elapsed() < patience && entry.holds_changes() {
            let _ = timeout_at(self.started + patience, self.upstream.ready()).await;
        }
        if (starts_for_each_client(&entry) || self.own().is_some()) && self.upstream.listing().is_none() {
            let listed = async {
                self.upstream.recalled().await;
                if self.upstream.listing().is_none() && self.upstream.status().last_error.is_none() {
                    let _ = self.upstream.ready().await;
                }
            };
            let _ =
                timeout(patience.saturating_mul(FIRST_LIST_WAITS).saturating_sub(self.started.elapsed()), listed).await;
        }
        let from = if self.upstream.listing().is_some() { Instant::now() } else { self.started };
        let gave_up = timeout_at(from + patience, self.upstream.settled_for(caller, client)).await.is_err();
        // Once the time is up, later lists go without a server that is still starting, and do not wait at all.
        if gave_up || self.upstream.listing().is_none() && self.upstream.status().state == State::Starting {
            self.bounds[Limit::ListWaitSecs].note_eviction();
        }
    }
}
