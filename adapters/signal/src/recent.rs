//! A small map that forgets its oldest entries.

use std::collections::VecDeque;

use parking_lot::Mutex;

const CAPACITY: usize = 256;

pub(crate) struct Recent<K, V = ()>(Mutex<VecDeque<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn insert(&self, key: K, value: V) {
        let mut entries = self.0.lock();
        entries.truncate(CAPACITY - 1);
        entries.push_front((key, value));
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.0.lock().iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
    }

    pub(crate) fn remove(&self, key: &K) {
        self.0.lock().retain(|(known, _)| known != key);
    }
}
