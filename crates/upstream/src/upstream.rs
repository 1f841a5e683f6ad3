//! The handle on one server.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::timeout_at;
use weir_bounds::{Bounds, Lease, Limit};
use weir_client::types::{
    Cause, Downstream, Failure, Fault, Isolation, Listing, Observer, Secrets, Server, Settings, State, Status, TenantId,
};
use weir_wire::{Object, Reply, ToolShape, names, offload};

use crate::call::{Call, Condition, Dispatcher};
use crate::supervisor::{Group, Instance, Phase, Purpose, Subscription, Topic, idle_primary, start_primary};

/// For so long after its start, a list waits for a server although it has that listing: a quick one answers afresh.
const FRESH_WAIT: Duration = Duration::from_millis(200);

/// One upstream server. Clones share it, and dropping the last one stops it.
#[derive(Clone)]
pub struct Upstream(Arc<Owner>);

struct Owner(Dispatcher);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.server().stopping.cancel();
    }
}

impl Upstream {
    /// Starts the server in the background. `bounds` is its own view, from [`Bounds::for_server`].
    pub fn start(settings: Settings, bounds: Bounds, observer: Arc<dyn Observer>) -> Self {
        Self::supervise(Server::new(settings, false, bounds, observer))
    }

    /// Like [`start`](Self::start), but the server runs only from a call until it is idle. If no listing is recalled,
    /// it also runs once now, to give one.
    pub fn on_demand(settings: Settings, bounds: Bounds, observer: Arc<dyn Observer>) -> Self {
        Self::supervise(Server::new(settings, true, bounds, observer))
    }

    /// One that never starts, and has only this listing. Every call fails.
    pub fn fixed(settings: Settings, bounds: Bounds, observer: Arc<dyn Observer>, listing: Arc<Listing>) -> Self {
        let group = Group::new(Server::new(settings, false, bounds, observer));
        group.listings.restore(Some(listing));
        Self(Arc::new(Owner(Dispatcher::new(idle_primary(&group)))))
    }

    fn supervise(server: Server) -> Self {
        Self(Arc::new(Owner(Dispatcher::new(start_primary(&Group::new(server))))))
    }

    fn dispatcher(&self) -> &Dispatcher {
        &self.0.0
    }

    fn server(&self) -> &Server {
        self.dispatcher().server()
    }

    fn group(&self) -> &Group {
        &self.dispatcher().primary.group
    }

    /// The last good listing, which is kept while the server restarts. It is a new `Arc` only after a real change.
    pub fn listing(&self) -> Option<Arc<Listing>> {
        self.group().listings.common()
    }

    /// The tenants whose own process lists something other than [`listing`](Self::listing).
    pub fn own_listings(&self) -> Vec<(TenantId, Arc<Listing>)> {
        self.group().listings.own()
    }

    /// The entry's credentials and its login's tokens, with those that a process which is still running may have.
    pub fn credentials(&self) -> Arc<Secrets> {
        self.server().log.credentials()
    }

    /// Differs after a logout or another login, by any process. It is free for a server without OAuth.
    pub async fn login_id(&self) -> u64 {
        self.recalled().await;
        let tokens = self.server().tokens.lock().clone();
        match tokens {
            Some(tokens) => tokens.login_id().await,
            None => 0,
        }
    }

    /// Waits while the server starts, up to `start_timeout_secs`. In a back-off, fails at once with the last cause.
    pub async fn ready(&self) -> Result<Arc<Listing>, Failure> {
        let primary = &self.dispatcher().primary;
        if primary.current().is_none() {
            Box::pin(primary.started()).await.map_err(|fault| self.server().failure(fault))?;
        }
        self.listing().ok_or_else(|| self.server().failure(Cause::stopped().before_sending()))
    }

    /// Hold this while a call waits for [`ready`](Self::ready), so that the limits on calls apply during a start too.
    pub fn expect_call(&self) -> Result<Lease, Failure> {
        self.dispatcher().gate.expect().map_err(|refusal| self.server().failure(refusal.into()))
    }

    /// Takes up new values in the bounds that it was started with.
    pub fn limits_changed(&self) {
        let dispatcher = self.dispatcher();
        dispatcher.gate.recheck();
        let instances = dispatcher.pool.select(|_| true);
        let lists = instances.iter().chain([&dispatcher.primary]).filter_map(|instance| instance.lists.as_ref());
        lists.for_each(|lists| lists.retry_incomplete());
    }

    /// Returns once an earlier run's listing has been looked for.
    pub async fn recalled(&self) {
        self.group().recalled.cancelled().await;
    }

    /// Returns when the listing is as fresh as is worth waiting for. The caller bounds the wait.
    pub async fn settled(&self) {
        let (server, primary) = (self.server(), &self.dispatcher().primary);
        if refresh(primary).await {
            return;
        }
        self.recalled().await;
        if self.listing().is_some() {
            return drop(timeout_at(primary.born + FRESH_WAIT, primary.reaches(|_| true)).await);
        }
        // A server that has used up one list's patience does not get another's.
        let is_fresh = primary.born.elapsed() < server.time(Limit::ListWaitSecs);
        if is_fresh && server.record.lock().last_error.is_none() {
            primary.reaches(|_| true).await;
        }
    }

    /// As [`settled`](Self::settled), for a client that may have a process of its own.
    pub async fn settled_for(&self, caller: &str, client: &str) {
        let is_own = |id: &TenantId| id.caller == caller && id.client.as_deref().is_none_or(|name| name == client);
        let mut has_own = false;
        for instance in self.dispatcher().pool.select(|tenant| is_own(tenant.id())) {
            has_own |= refresh(&instance).await;
        }
        if !has_own {
            self.settled().await;
        }
    }

    /// Starts the instance that would serve `downstream`, and returns once that has listed.
    pub async fn start_for(&self, downstream: &dyn Downstream) -> Result<(), Failure> {
        let starting = async {
            let Some(seat) = self.dispatcher().seat(downstream, Purpose::Subscription).await? else { return Ok(()) };
            let connection = seat.instance.connection().await?;
            tokio::select! {
                biased;
                () = connection.listed.cancelled() => Ok(()),
                cause = connection.closed() => Err(cause.before_sending()),
            }
        };
        starting.await.map_err(|fault| self.server().failure(fault))
    }

    /// Makes a request of any method for `downstream`. Dropping the future cancels it upstream.
    pub async fn call(
        &self,
        method: &str,
        params: Object,
        shape: Option<&ToolShape>,
        downstream: Arc<dyn Downstream>,
    ) -> Result<Reply, Failure> {
        self.call_if(None, method, params, shape, downstream).await
    }

    /// Like [`call`](Self::call), for a request that was allowed on the strength of the listing. That may be an earlier
    /// run's, or be overtaken while the request waits for a start or in the queue.
    pub async fn call_if(
        &self,
        condition: Option<Condition<'_>>,
        method: &str,
        params: Object,
        shape: Option<&ToolShape>,
        downstream: Arc<dyn Downstream>,
    ) -> Result<Reply, Failure> {
        let mut call = Call { method, params, shape, downstream, condition };
        match self.dispatcher().call(&mut call).await {
            Ok(reply) => Ok(reply),
            Err(fault) => Err(Box::pin(self.failure(fault)).await),
        }
    }

    /// A server's own error may be large, and is searched for secrets.
    async fn failure(&self, fault: Fault) -> Failure {
        let size = match &fault.cause {
            Cause::Answered(error) => error.message.len() + error.data.as_ref().map_or(0, |data| data.as_bytes().len()),
            _ => 0,
        };
        let server = Arc::clone(self.dispatcher().server());
        offload(size, move || server.failure(fault)).await
    }

    /// Sends the topic's events to `downstream` until the subscription is dropped. The caller counts it under
    /// `subscriptions`.
    pub async fn subscribe(&self, topic: Topic, downstream: Arc<dyn Downstream>) -> Result<Subscription, Failure> {
        let subscribing = async {
            let seat = self.dispatcher().seat(&*downstream, Purpose::Subscription).await?;
            let instance = Arc::clone(seat.as_ref().map_or(&self.dispatcher().primary, |seat| &seat.instance));
            Subscription::open(&instance, seat, topic, downstream).await
        };
        subscribing.await.map_err(|fault| self.server().failure(fault))
    }

    /// Stops the instances that were this session's or connection's own, or were kept for its next round.
    pub fn session_ended(&self, session_id: &str) {
        self.dispatcher().pool.forget_session(session_id);
    }

    /// Cancels the calls that wait for these callers' answers, and stops the instances that were their own.
    pub fn callers_left(&self, which: &dyn Fn(&str) -> bool) {
        self.dispatcher().cancel_parked(which);
        self.dispatcher().pool.forget_callers(which);
    }

    /// Tells the instances that have this session's roots to ask for them again.
    pub fn roots_changed(&self, session_id: &str) {
        let instances =
            self.dispatcher().pool.select(|it| it.client.as_ref().is_some_and(|it| it.was_last_used_by(session_id)));
        let connections = instances.iter().filter_map(|instance| instance.current());
        for connection in connections.filter(|it| !it.is_modern() && it.roots_owner().is_some()) {
            connection.notify(names::ROOTS_CHANGED, Object::new());
        }
    }

    /// How many requests for input a legacy server has sent. Which call caused one is not always known.
    pub fn questions_asked(&self) -> u64 {
        self.server().questions.load(Relaxed)
    }

    pub fn status(&self) -> Status {
        let Dispatcher { primary, pool, .. } = self.dispatcher();
        let tenants = pool.select(|_| true);
        let any_tenant = |is: fn(&Phase) -> bool| tenants.iter().any(|instance| is(&instance.phase()));
        let has_tenant = tenants.iter().any(|instance| instance.current().is_some());
        let state = match primary.phase() {
            Phase::Stopped => State::Stopped,
            _ if has_tenant && self.server().settings.isolation == Isolation::PerClient => State::Ready,
            Phase::Ready(connection) if connection.transport.is_down() => State::Failed,
            Phase::Ready(_) => State::Ready,
            Phase::Idle if has_tenant => State::Ready,
            Phase::Idle if any_tenant(|phase| matches!(phase, Phase::Starting)) => State::Starting,
            Phase::Idle if any_tenant(|phase| matches!(phase, Phase::Failed { .. })) => State::Failed,
            Phase::Idle => State::Idle,
            Phase::Starting => State::Starting,
            Phase::Failed { .. } => State::Failed,
        };
        let owners = tenants.iter().filter(|instance| instance.tenant.as_ref().is_some_and(|tenant| tenant.is_owner));
        let lists = owners.chain([primary]).filter_map(|instance| instance.lists.as_ref());
        let warnings = Vec::from_iter(BTreeSet::from_iter(lists.flat_map(|lists| lists.warnings())));
        Status { state, warnings, ..self.server().record.lock().clone() }
    }

    /// The last lines of its stderr and stray output, with Weir's own remarks, oldest first.
    pub fn log_tail(&self, lines: usize) -> Vec<String> {
        self.server().log.tail(lines)
    }

    /// Ends every instance, failing the calls under way, and starts again without waiting out a back-off.
    pub fn restart(&self) {
        let Dispatcher { primary, pool, .. } = self.dispatcher();
        self.server().abandon_resolving();
        // Its entry may allow them now.
        self.server().record.lock().denials.clear();
        primary.restart();
        pool.select(|_| true).iter().for_each(|instance| instance.restart());
    }

    /// Starts a server that is waiting for its first call, and waits as [`ready`](Self::ready) does.
    pub async fn wake(&self) -> Result<Arc<Listing>, Failure> {
        self.dispatcher().primary.awake().await.map_err(|fault| self.server().failure(fault))?;
        self.ready().await
    }

    /// Ends every process tree and HTTP session, within a few seconds.
    pub async fn stop(&self) {
        let server = self.server();
        server.stopping.cancel();
        server.tasks.close();
        server.tasks.wait().await;
    }
}

/// Has an instance's stale lists fetched. `false` if it is not running, or has not listed yet.
async fn refresh(instance: &Instance) -> bool {
    let connection = instance.current().filter(|connection| connection.listed.is_cancelled());
    let Some((connection, lists)) = connection.zip(instance.lists.as_ref()) else { return false };
    lists.refresh(&connection).await;
    true
}
