//! Those on whose behalf a server is used.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use weir_wire::{Client, Error, Json, LogLevel, Notification, Object, Question};

/// The client on whose behalf a call is made.
pub trait Downstream: Send + Sync + 'static {
    fn caller(&self) -> &str;
    /// `Some` for a legacy client.
    fn session(&self) -> Option<Arc<dyn SessionLink>>;
    fn session_id(&self) -> Option<&str>;
    fn client(&self) -> &Client;
    fn log_level(&self) -> Option<LogLevel>;
    fn wants_progress(&self) -> bool;
    fn header(&self, name: &str) -> Option<&str>;
    /// Read only to forward `Mcp-Param-*`: no other header of a caller's goes upstream.
    fn headers_with_prefix(&self, prefix: &str) -> Vec<(String, String)>;
    /// Never blocks. It sets the client's own progress token, and filters logs by level.
    fn emit(&self, event: Notification);
    /// For legacy clients: a real request on this call's stream. Dropping the future withdraws it.
    fn ask(&self, question: Question) -> BoxFuture<'static, Result<Object, Error>>;

    /// Whether it is the gateway's owner, and not the holder of a token.
    fn is_owner(&self) -> bool;

    /// Whether it has less than full access. Its roots then never reach a local server.
    fn is_restricted(&self) -> bool;

    /// The name of its caller's home under a strict sandbox, among those of the server's other callers.
    fn home_name(&self) -> Option<String> {
        None
    }

    /// The client's working folder.
    fn folder(&self) -> Option<&Path>;

    /// `None` for a modern client over HTTP, whose requests stand alone.
    fn connection(&self) -> Option<Arc<dyn Connected>>;
}

/// A legacy session, or a stdio connection of either era. `Upstream::session_ended` takes its id.
pub trait Connected: Send + Sync {
    fn id(&self) -> &str;
    fn is_open(&self) -> bool;
}

/// Whom an instance serves.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TenantId {
    pub caller: String,
    /// Without one, it serves the caller's clients together.
    pub client: Option<String>,
}

impl TenantId {
    /// What tells one of a caller's clients from another: its connection, or if it has none, its folder.
    pub fn client_name<'a>(connection: Option<&'a str>, folder: Option<&'a Path>) -> &'a str {
        connection.or_else(|| folder?.to_str()).unwrap_or_default()
    }
}

/// A legacy client, outside any call.
pub trait SessionLink: Send + Sync {
    fn emit(&self, event: Notification);
    fn ask(&self, question: Question) -> BoxFuture<'static, Result<Object, Error>>;
}

/// Tells clients apart: a legacy session, or one caller's modern requests with the same `clientInfo`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub caller: String,
    pub session: Option<String>,
    info: Option<Json>,
}

impl Identity {
    pub fn of(downstream: &dyn Downstream) -> Self {
        let session = downstream.session_id().map(String::from);
        let info = downstream.client().info.as_ref().filter(|_| session.is_none()).map(Json::detached);
        Self { caller: downstream.caller().into(), session, info }
    }
}
