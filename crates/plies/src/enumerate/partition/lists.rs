//! Items that wait in a list for each of many keys, of which few are in use at a time.

use base::error::Result;

/// About so many items wait at a time, which bounds their memory.
pub const MAX_ITEMS: usize = 1 << 14;

pub struct Lists<K, T> {
    /// For each key's code, one more than the number of its list, or else 0.
    numbers: Vec<u32>,
    keys: Vec<K>,
    /// There may be more lists than keys. Those are empty.
    lists: Vec<Vec<T>>,
    items: usize,
}

/// A key has a small number that no other has.
pub trait Key: Copy {
    fn code(self) -> usize;
}

impl Key for u32 {
    #[inline(always)]
    fn code(self) -> usize {
        self as usize
    }
}

impl<K: Key, T> Lists<K, T> {
    /// For keys whose codes are below `codes`.
    pub fn new(codes: usize) -> Lists<K, T> {
        Lists { numbers: vec![0; codes], keys: Vec::new(), lists: Vec::new(), items: 0 }
    }

    pub fn len(&self) -> usize {
        self.items
    }

    /// The list of a key, to which `count` items are about to be added.
    #[inline(always)]
    pub fn list_for(&mut self, key: K, count: usize) -> &mut Vec<T> {
        let number = &mut self.numbers[key.code()];
        if *number == 0 {
            self.keys.push(key);
            self.lists.resize_with(self.lists.len().max(self.keys.len()), Vec::new);
            *number = self.keys.len() as u32;
        }
        self.items += count;
        &mut self.lists[*number as usize - 1]
    }

    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(K, &[T]) -> Result<()>) -> Result<()> {
        let fair_share = 4 * MAX_ITEMS / self.lists.len().max(1);
        for (key, list) in self.keys.drain(..).zip(&mut self.lists) {
            visit(key, list)?;
            self.numbers[key.code()] = 0;
            list.clear();
            list.shrink_to(fair_share);
        }
        self.items = 0;
        Ok(())
    }
}
