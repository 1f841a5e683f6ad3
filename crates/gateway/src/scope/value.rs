//! Who asks, from where, and what there was when they did.

use std::path::Path;
use std::sync::Arc;

use weir_config::{Project, RoutingMode};
use weir_server::{Caller, Session};
use weir_upstream::{Connected, TenantId};

use crate::catalog::Visible;
use crate::failure::Failure;
use crate::model::{AccessFilter, Client, Endpoint, Namespace, Principal};
use crate::servers::{Backend, ProjectHold, Snapshot};
use crate::workers::Workers;

/// It has no way to the gateway: code that serves a client reaches servers only through its snapshot, and the catalog
/// only through [`visible`](Self::visible).
#[derive(Clone)]
pub(crate) struct Scope {
    pub(crate) principal: Principal,
    pub(crate) project: Option<Project>,
    /// With the endpoint.
    pub(crate) client: Arc<Client>,
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) access: AccessFilter,
    /// The principal's name in the runtime's shares, in seals and in the history.
    pub(crate) caller: Caller,
    pub(crate) connection: Option<Connection>,
    pub(crate) hold: Option<ProjectHold>,
}

/// What a client's own processes last as long as.
#[derive(Clone)]
pub(crate) enum Connection {
    Session(Session),
    /// A modern client on stdio, by the id of its connection.
    Lines(Arc<str>),
}

impl Connected for Connection {
    fn id(&self) -> &str {
        match self {
            Self::Session(session) => session.id(),
            Self::Lines(id) => id,
        }
    }

    fn is_open(&self) -> bool {
        match self {
            Self::Session(session) => session.is_connected(),
            Self::Lines(_) => true,
        }
    }
}

impl Scope {
    pub(crate) fn is_owner(&self) -> bool {
        self.principal == Principal::Owner
    }

    /// Anyone but the owner's own processes: also a caller from elsewhere whom the config lets in without a token.
    pub(crate) fn is_restricted(&self) -> bool {
        !self.is_owner() || self.client.options.is_remote
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.client.options.endpoint
    }

    pub(crate) fn namespace(&self) -> Namespace<'_> {
        self.endpoint().namespace()
    }

    pub(crate) fn mode(&self) -> RoutingMode {
        self.endpoint().mode(self.snapshot.config.routing_mode)
    }

    pub(crate) fn visible(&self) -> Visible<'_> {
        Visible::new(&self.snapshot.catalog, &self.access)
    }

    pub(crate) fn backend(&self, at: usize) -> &Arc<Backend> {
        &self.snapshot.backends[at].backend
    }

    /// Those at its endpoint.
    pub(crate) fn backends(&self) -> impl Iterator<Item = &Arc<Backend>> {
        self.visible().members(self.namespace()).map(|member| self.backend(member.at))
    }

    /// Whether that server has listed something else for this client since the snapshot was made.
    pub(crate) fn is_behind(&self, at: usize) -> bool {
        self.snapshot.backends[at].is_stale_for(self.caller.as_str(), self.client_name())
    }

    /// Waits, for a bounded time, until what that server lists to this client is current.
    pub(crate) async fn settled(&self, backend: &Backend) {
        backend.settled(self.caller.as_str(), self.client_name()).await;
    }

    pub(super) fn client_name(&self) -> &str {
        TenantId::client_name(self.connection.as_ref().map(Connected::id), self.folder())
    }

    /// Where the client works.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.client.options.folder_in(self.project.as_ref())
    }

    /// A server's failure quotes its log, so only a caller who may read that is told all of it.
    pub(crate) fn explain(&self, failure: weir_upstream::Failure) -> Failure {
        let may_read_log =
            self.is_owner() || self.visible().find_member(failure.server()).is_some_and(|it| it.has_full_access());
        let has_details = || failure.clone().without_details().cause() != failure.cause();
        if !may_read_log && has_details() { Failure::Redacted(failure) } else { Failure::Server(failure) }
    }

    /// Runs `work`, which goes through the catalog: here if that is small, and otherwise when it is this caller's turn.
    pub(crate) async fn examine<T: Send + 'static>(
        &self,
        workers: &Workers,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        if self.snapshot.catalog.is_small() {
            return work(self);
        }
        let this = self.clone();
        workers.run(&self.principal, move || work(&this)).await
    }
}
