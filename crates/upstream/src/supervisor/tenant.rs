//! Whom an isolated instance serves.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::listing::Author;
use weir_client::types::{Connected, Downstream, Isolation, OwnClient, TenantId};

/// What tells one tenant from another.
#[derive(PartialEq)]
pub(super) struct Key {
    pub(super) id: TenantId,
    is_restricted: bool,
    has_connection: bool,
    /// That of a client with no connection. Its name loses a path that is not UTF-8.
    folder: Option<PathBuf>,
}

/// A client in need of an instance.
pub(super) struct Applicant<'a> {
    pub(super) downstream: &'a dyn Downstream,
    pub(super) key: Key,
    connection: Option<Arc<dyn Connected>>,
    folder: Option<&'a Path>,
}

impl<'a> Applicant<'a> {
    pub(super) fn new(downstream: &'a dyn Downstream, isolation: Isolation) -> Self {
        let client = Some(downstream).filter(|_| isolation == Isolation::PerClient);
        let (connection, folder) = (client.and_then(Downstream::connection), client.and_then(Downstream::folder));
        let id = connection.as_ref().map(|it| it.id()).or(client.and_then(Downstream::session_id));
        let name = client.map(|_| TenantId::client_name(id, folder).to_owned());
        let key = Key {
            id: TenantId { caller: downstream.caller().into(), client: name },
            is_restricted: downstream.is_restricted(),
            has_connection: id.is_some(),
            folder: folder.filter(|_| id.is_none()).map(PathBuf::from),
        };
        Self { downstream, key, connection, folder }
    }
}

pub(crate) struct Tenant {
    pub(super) key: Key,
    pub(crate) is_owner: bool,
    /// While it is open, the instance keeps its state.
    pub(super) connection: Option<Arc<dyn Connected>>,
    /// Where its client works.
    pub(super) folder: Option<PathBuf>,
    /// Of its caller's home, for a strict server.
    pub(super) home_name: Option<String>,
    /// `None` for `per_caller`, where the server is offered what a shared one is.
    pub(crate) client: Option<Arc<OwnClient>>,
}

impl Tenant {
    pub(super) fn new(applicant: Applicant<'_>, isolation: Isolation) -> Self {
        let Applicant { downstream, key, connection, folder } = applicant;
        let client = || Arc::new(OwnClient::new(downstream, !key.has_connection));
        let client = (isolation != Isolation::PerCaller).then(client);
        let (is_owner, home_name) = (downstream.is_owner(), downstream.home_name());
        Self { key, is_owner, connection, folder: folder.map(PathBuf::from), home_name, client }
    }

    pub(crate) fn id(&self) -> &TenantId {
        &self.key.id
    }

    /// A modern server learns a client's capabilities with each request, and a legacy one only once.
    pub(super) fn includes(&self, applicant: &Applicant<'_>, is_modern_server: bool) -> bool {
        let was_offered_enough = || self.client.as_ref().is_none_or(|own| own.covers(applicant.downstream.client()));
        self.key == applicant.key && (is_modern_server || self.key.has_connection || was_offered_enough())
    }

    pub(super) fn as_author(&self) -> Author {
        let has_own_files = self.folder.is_some() || self.client.as_ref().is_some_and(|own| own.has_roots());
        Author { id: self.key.id.clone(), is_trusted: self.is_owner, has_own_files }
    }
}
