//! A client's own process may list other things than the server does for everyone.

use std::sync::Arc;

use weir_upstream::TenantId;

pub(crate) struct PerTenant<T> {
    pub(crate) common: Option<Arc<T>>,
    /// Mostly empty, and bounded by `instances_per_server`.
    pub(crate) own: Vec<(TenantId, Arc<T>)>,
}

impl<T> Default for PerTenant<T> {
    fn default() -> Self {
        Self { common: None, own: Vec::new() }
    }
}

impl<T> PerTenant<T> {
    /// This client's own, else its caller's, else everyone's.
    pub(crate) fn get(&self, caller: &str, client: Option<&str>) -> Option<&Arc<T>> {
        let own = |client| self.own.iter().find(|(id, _)| id.caller == caller && id.client.as_deref() == client);
        own(client).or_else(|| own(None)).map(|(_, value)| value).or(self.common.as_ref())
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Arc<T>> {
        self.common.iter().chain(self.own.iter().map(|(_, value)| value))
    }

    pub(super) fn map<U>(&self, mut make: impl FnMut(&Arc<T>) -> Arc<U>) -> PerTenant<U> {
        let common = self.common.as_ref().map(&mut make);
        PerTenant { common, own: self.own.iter().map(|(id, value)| (id.clone(), make(value))).collect() }
    }

    /// Whether both have the very same values, for the same tenants.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.values().map(Arc::as_ptr).eq(other.values().map(Arc::as_ptr))
            && self.own.iter().map(|(id, _)| id).eq(other.own.iter().map(|(id, _)| id))
    }
}
