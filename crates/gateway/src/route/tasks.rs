//! Task ids are sealed with their server and caller, so Weir keeps no table of them, and no other caller can use one.

use serde::Deserialize;
use serde_json::json;
use weir_bounds::Seal;
use weir_server::Caller;
use weir_store::Epoch;

#[derive(Deserialize)]
pub(super) struct Task {
    /// By its key, since another project may have a server of that name.
    pub(super) server: String,
    /// The server's own for it.
    pub(super) id: String,
    /// The replica that it is tied to.
    #[serde(default)]
    pub(super) replica: Option<Epoch>,
}

impl Task {
    pub(super) fn seal(&self, seal: &Seal, caller: &Caller) -> String {
        let Self { server, id, replica } = self;
        let task = replica.map_or_else(|| json!([server, id]), |replica| json!([server, id, replica]));
        seal.close(task.to_string().as_bytes(), &binding(caller))
    }

    pub(super) fn open(seal: &Seal, caller: &Caller, sealed: &str) -> Option<Self> {
        serde_json::from_slice(&seal.open(sealed, &binding(caller))?).ok()
    }
}

fn binding(caller: &Caller) -> [&[u8]; 2] {
    [b"task", caller.as_str().as_bytes()]
}
