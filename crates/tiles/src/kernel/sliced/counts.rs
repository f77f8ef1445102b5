//! What the kernel has found out about a batch.

use super::men::MAX_LANES;
use crate::kernel::category::{CATEGORIES, Category};

/// A count for each category and lane. Most categories have none in most batches.
#[derive(Default)]
pub struct LaneCounts {
    /// Each is empty until it is first needed.
    counts: [Vec<u32>; CATEGORIES],
    in_use: Vec<Category>,
}

impl LaneCounts {
    pub fn clear(&mut self) {
        self.in_use.clear();
    }

    /// The room for a category that is not in use yet. It holds anything.
    pub fn for_writing(&mut self, category: Category) -> &mut [u32] {
        self.in_use.push(category);
        self.counts[category as usize].resize(MAX_LANES, 0);
        &mut self.counts[category as usize]
    }

    #[inline]
    pub fn add(&mut self, category: Category, lane: usize, count: u32) {
        if !self.in_use.contains(&category) {
            self.for_writing(category).fill(0);
        }
        self.counts[category as usize][lane] += count;
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (Category, &[u32])> {
        self.in_use.iter().map(|&category| (category, &self.counts[category as usize][..]))
    }
}
