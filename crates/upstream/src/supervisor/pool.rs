//! The tenants' instances of a server that is not `shared`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use weir_bounds::{Bounds, Budget, Limit, Refusal, Shares};
use weir_client::types::{Downstream, Era, Isolation};

use super::instance::Instance;
use super::lifecycle::start_tenant;
use super::occupancy::Occupancy;
use super::seat::Seat;
use super::tenant::{Applicant, Tenant};
use crate::bridge::Binding;

/// How long a new instance waits for the process that was stopped to make room for it.
const ROOM_WAIT: Duration = Duration::from_secs(4);

pub(crate) struct Pool {
    /// One that has given up its place stays here until its process is gone.
    instances: Mutex<Vec<Arc<Instance>>>,
    shares: Shares,
}

/// What a seat is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Call,
    /// A later round of this request.
    Retry(Binding),
    Subscription,
}

impl Pool {
    pub(crate) fn new(bounds: &Bounds) -> Self {
        Self { instances: Mutex::default(), shares: Shares::of(&[Limit::InstancesPerServer], bounds) }
    }

    /// Finds or starts an instance for `downstream`.
    pub(crate) fn seat(
        &self,
        primary: &Instance,
        downstream: &dyn Downstream,
        purpose: Purpose,
    ) -> Result<Seat, Refusal> {
        let server = primary.server();
        let isolation = server.settings.isolation;
        let exclusive = isolation == Isolation::Exclusive && purpose != Purpose::Subscription;
        let is_modern = matches!(*server.era.lock(), Some(Era::Modern(_)));
        let applicant = Applicant::new(downstream, isolation);
        let suits = |tenant: &Tenant| tenant.includes(&applicant, is_modern);

        let mut instances = self.instances.lock();
        let find = |retry| {
            let mut suitable = instances.iter().filter(|instance| instance.tenant.as_ref().is_some_and(suits));
            suitable.find_map(|instance| Seat::take(instance, exclusive, retry))
        };
        let reserved = if let Purpose::Retry(binding) = purpose { find(Some(binding)) } else { None };
        if let Some(seat) = reserved.or_else(|| find(None)) {
            return Ok(seat);
        }

        instances.retain(|instance| !instance.gone.is_cancelled());
        let is_callers =
            |it: &&Arc<Instance>| it.tenant.as_ref().is_some_and(|it| it.id().caller == downstream.caller());
        let [places, processes] = [Limit::InstancesPerServer, Limit::Processes].map(|limit| &server.bounds[limit]);
        let lacks_process = server.is_process.load(Relaxed) && is_full(processes);
        // A caller that has its share makes room among its own, never among another's.
        let (share, mut made_room) = match self.shares.try_take(downstream.caller()) {
            Some(share) => (share, false),
            None => {
                let made_room = evict(instances.iter().filter(is_callers), &server.bounds[Limit::CallerSharePercent]);
                (self.shares.take(downstream.caller())?, made_room)
            }
        };
        made_room |= is_full(places) && evict(instances.iter(), places);
        if lacks_process && !made_room {
            let lister = primary.current().filter(|_| isolation != Isolation::PerCaller);
            made_room = lister.inspect(|_| primary.rest()).is_some() || evict(instances.iter(), processes);
        }
        let lease = (places.take(1)?, share);
        let room = room_in((lacks_process && made_room).then(|| processes.clone()));
        // A process that is ending still has its port and its locks. Another caller's is not waited for.
        let ending = instances.iter().filter(is_callers).filter(|it| !it.occupancy.lock().has_place());
        let ending: Vec<_> = ending.map(|instance| instance.gone.clone()).collect();
        let first = async move {
            for gone in ending {
                gone.cancelled().await;
            }
            room.await;
        };
        let tenant = Tenant::new(applicant, isolation);
        let occupancy = Occupancy::of_tenant(lease, tenant.connection.clone(), exclusive);
        let instance = start_tenant(&primary.group, tenant, occupancy, first);
        instances.push(Arc::clone(&instance));
        Ok(Seat::first(instance, exclusive))
    }

    /// The instances whose tenant `matches`.
    pub(crate) fn select(&self, matches: impl Fn(&Tenant) -> bool) -> Vec<Arc<Instance>> {
        let instances = self.instances.lock();
        let running = instances.iter().filter(|instance| !instance.gone.is_cancelled());
        running.filter(|instance| instance.tenant.as_ref().is_some_and(&matches)).cloned().collect()
    }

    pub(crate) fn forget_callers(&self, which: &dyn Fn(&str) -> bool) {
        for instance in self.select(|tenant| which(&tenant.id().caller)) {
            instance.stop();
        }
    }

    pub(crate) fn forget_session(&self, id: &str) {
        for instance in self.instances.lock().iter() {
            let is_own = instance.tenant.as_ref().is_some_and(|tenant| tenant.id().client.as_deref() == Some(id));
            if is_own || instance.occupancy.lock().is_reserved_for_session(id) {
                instance.stop();
            }
        }
    }
}

fn is_full(budget: &Budget) -> bool {
    budget.used() >= budget.cap()
}

/// Stops the instance that has been idle longest, if there is one.
fn evict<'a>(instances: impl Iterator<Item = &'a Arc<Instance>>, full: &Budget) -> bool {
    let idle = instances.filter_map(|instance| Some((instance.occupancy.lock().idle_since()?, instance)));
    let Some((_, instance)) = idle.min_by_key(|(since, _)| *since) else { return false };
    instance.stop();
    full.note_eviction();
    true
}

async fn room_in(processes: Option<Budget>) {
    let freed = async {
        while processes.as_ref().is_some_and(is_full) {
            sleep(ROOM_WAIT / 200).await;
        }
    };
    let _ = timeout(ROOM_WAIT, freed).await;
}
