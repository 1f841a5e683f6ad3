//! What a client asked for when it connected. The runtime carries it as the text of its scope, and saves that with a
//! session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_config::Project;

use super::endpoint::Endpoint;

/// Only the owner's clients have a `project` or a `folder`: for anyone else they are ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientOptions {
    pub endpoint: Endpoint,
    pub project: Option<Project>,
    /// Where the client works, if that is not the project's own folder.
    pub folder: Option<PathBuf>,
    /// Servers that it has by other means.
    pub without: Vec<String>,
    /// It needs no token, but is not one of the owner's own processes, so its roots name no folder here.
    pub is_remote: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Client {
    #[serde(flatten)]
    pub(crate) options: ClientOptions,
    /// Names its connection, if it has one of its own as on stdio. A modern client has no session to go by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) connection: Option<Arc<str>>,
}

impl ClientOptions {
    pub fn at(endpoint: Endpoint) -> Self {
        Self { endpoint, ..Self::default() }
    }

    /// Where it works. A folder outside its project is only where some editor happens to start programs.
    pub(crate) fn folder_in<'a>(&'a self, project: Option<&'a Project>) -> Option<&'a Path> {
        let root = project?.path();
        Some(self.folder.as_deref().filter(|folder| folder.starts_with(root)).unwrap_or(root))
    }

    /// For an HTTP request's extensions.
    pub fn scope(&self) -> weir_server::Scope {
        Client { options: self.clone(), connection: None }.scope()
    }
}

impl Client {
    pub(crate) fn of(scope: &weir_server::Scope) -> Self {
        let endpoint = || Self { options: ClientOptions::at(Endpoint::parse(scope.as_str())), connection: None };
        let whole = Some(scope.as_str()).filter(|text| text.starts_with('{'));
        whole.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(endpoint)
    }

    pub(crate) fn scope(&self) -> weir_server::Scope {
        let mut plain = Self { options: ClientOptions::at(self.options.endpoint.clone()), connection: None };
        if *self == plain {
            return weir_server::Scope::new(&String::from(plain.options.endpoint));
        }
        // JSON cannot hold a path that is not UTF-8.
        plain.clone_from(self);
        plain.options.folder.take_if(|folder| folder.to_str().is_none());
        weir_server::Scope::new(&serde_json::json!(plain).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_come_back_from_a_scope_and_an_endpoint_alone_keeps_its_spelling() {
        let mut options = ClientOptions::at(Endpoint::Server("{a/b".into()));
        assert_eq!(options.scope().as_str(), "s/{a/b");
        assert_eq!(Client::of(&options.scope()).options, options);

        options.project = Project::at("/".as_ref()).ok();
        (options.folder, options.without) = (Some("/a \"b\"".into()), vec!["c".into()]);
        assert_eq!(Client::of(&options.scope()).options, options);
    }
}
