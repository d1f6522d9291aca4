//! Results that many operators read, and that are computed for the first only.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};

use crate::error::Result;
use crate::lock;

pub struct Once<'a, T>(Mutex<HashMap<usize, Kept<'a, T>>>);

enum Kept<'a, T> {
    /// Any of those who wait drives it, since the one who began it may be paused.
    Coming(Option<WeakShared<BoxFuture<'a, Result<Arc<T>>>>>),
    Here(Arc<T>),
}

impl<T> Default for Once<'_, T> {
    fn default() -> Self {
        Once(Mutex::default())
    }
}

impl<'a, T: Send + Sync + 'a> Once<'a, T> {
    pub async fn get(&self, key: usize, compute: impl FnOnce() -> BoxFuture<'a, Result<T>>) -> Result<Arc<T>> {
        let coming = {
            let mut kept = lock(&self.0);
            let begun = match kept.get(&key) {
                Some(Kept::Here(result)) => return Ok(result.clone()),
                Some(Kept::Coming(weak)) => weak.as_ref().and_then(WeakShared::upgrade),
                None => None,
            };
            begun.unwrap_or_else(|| {
                let coming = compute().map(|result| result.map(Arc::new)).boxed().shared();
                kept.insert(key, Kept::Coming(coming.downgrade()));
                coming
            })
        };
        let result = coming.await?;
        lock(&self.0).insert(key, Kept::Here(result.clone()));
        Ok(result)
    }
}
