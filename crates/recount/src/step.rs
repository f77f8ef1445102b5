//! From one ply to the next, whichever side moves.
//!
//! ```text
//! for each bucket of the new ply, on any thread:
//!     list the edges into it: (old row, move) -> new row
//!     for each new row:
//!         add up what its edges bring
//!         drop the positions in which the side that has moved is in check
//! ```

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use base::error::Result;
use base::runtime::Context;
use base::simd::{Cpu, prefetch};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::hope::Hope;
use crate::matrix::{Bucket, Key, Matrix, Row, Rows, Sum, Word};
use crate::memory::{Lease, Memory};
use crate::side::Side;

/// Fewer are not worth starting a thread for.
const BUCKETS_PER_THREAD: usize = 4;

/// The moves of one ply.
pub trait Moves: Sync {
    /// A way from one bucket to another, and from one row to another.
    type Link: Copy + Sync;
    type Edge: Copy;

    /// The columns of the new ply.
    fn columns(&self) -> usize;

    fn hope(&self) -> &Hope;

    fn each_link(&self, bucket: Bucket, visit: impl FnMut(Key, Self::Link));

    fn is_wanted(&self, key: Key) -> bool;

    /// Each edge comes with the words of the row that it is for.
    fn each_edge<'w>(
        &self,
        row: &Row,
        words: &'w [Word],
        link: Self::Link,
        visit: impl FnMut(Side, &'w [Word], Self::Edge),
    );

    /// Adds the positions that an edge makes of a row.
    fn follow(&self, cpu: Cpu, theirs: &Side, words: &[Word], edge: Self::Edge, sum: &mut Sum);

    /// Clears the positions of a new row that are illegal.
    fn remove_checks(&self, theirs: &Side, words: &mut [Word]);
}

/// Values under keys. Those of one key form a chain from its last to its first.
struct Lists<'a, K, V> {
    /// Each key with its last value, and a table of their places.
    lasts: Vec<(K, u32)>,
    places: HashTable<u32>,
    values: Vec<(V, u32)>,
    lease: Lease<'a>,
}

impl<'a, K: Hash + Eq, V> Lists<'a, K, V> {
    /// A table of this size is not worth shrinking.
    const LEAST_PLACES: usize = 400;

    fn new(memory: &'a Memory) -> Result<Self> {
        Ok(Lists {
            lasts: Vec::new(),
            places: HashTable::new(),
            values: Vec::new(),
            lease: memory.lease(0)?,
        })
    }

    #[inline(always)]
    fn push(&mut self, key: K, value: V) {
        let Lists { lasts, places, values, .. } = self;
        let hash = FxBuildHasher.hash_one(&key);
        let earlier = match places.find(hash, |&place| lasts[place as usize].0 == key) {
            Some(&place) => std::mem::replace(&mut lasts[place as usize].1, values.len() as u32),
            None => {
                let hash_of = |&place: &u32| FxBuildHasher.hash_one(&lasts[place as usize].0);
                places.insert_unique(hash, lasts.len() as u32, hash_of);
                lasts.push((key, values.len() as u32));
                u32::MAX
            }
        };
        values.push((value, earlier));
    }

    #[inline(always)]
    fn pay(&mut self) -> Result<()> {
        let for_keys = self.lasts.capacity() * (size_of::<K>() + 16);
        self.lease.grow_to(for_keys + self.values.capacity() * size_of::<(V, u32)>())
    }

    #[inline(always)]
    fn chain(&self, last: u32) -> impl Iterator<Item = &V> {
        let at = |number: u32| self.values.get(number as usize);
        std::iter::successors(at(last), move |&&(_, earlier)| at(earlier)).map(
            |(value, earlier)| {
                prefetch(self.values.as_ptr().wrapping_add(*earlier as usize));
                value
            },
        )
    }

    fn clear(&mut self) {
        // Emptying a table takes as long as it is large.
        self.places.clear();
        self.places.shrink_to((16 * self.lasts.len()).max(Self::LEAST_PLACES), |_| 0);
        self.lasts.clear();
        self.values.clear();
    }
}

pub fn step<M: Moves, R: Rows>(
    context: &Context,
    memory: &Memory,
    matrix: &Matrix,
    moves: &M,
    new_rows: impl Fn() -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let _lease = memory.lease(matrix.buckets().count() * size_of::<Bucket>())?;
    let buckets: Vec<Bucket> = matrix.buckets().collect();
    let mut links = Lists::new(memory)?;
    for (number, &bucket) in (0u32..).zip(&buckets) {
        moves.each_link(bucket, |key, link| links.push(key, (number, link)));
        links.pay()?;
    }
    // Buckets with like keys have mostly the same sources, which then stay in the cache.
    links.lasts.sort_unstable();
    let next = AtomicUsize::new(0);
    context.on_threads(context.workers().min(links.lasts.len() / BUCKETS_PER_THREAD), |_| {
        let words = moves.columns().div_ceil(64);
        let _lease = memory.lease(words * Sum::BYTES_PER_WORD)?;
        let mut worker =
            Worker { moves, edges: Lists::new(memory)?, sum: Sum::new(words), words: Vec::new() };
        let mut rows = new_rows()?;
        while let Some(&(key, last)) = links.lasts.get(next.fetch_add(1, Relaxed)) {
            if moves.is_wanted(key) {
                let sources =
                    links.chain(last).map(|&(number, link)| (buckets[number as usize], link));
                context.cpu.scalar(
                    #[inline(always)]
                    || worker.make_bucket(context, sources, &mut rows),
                )?;
            }
        }
        Ok(rows)
    })
}

struct Worker<'a, M: Moves> {
    moves: &'a M,
    /// For each new row of the bucket: the old rows, and their edges to it.
    edges: Lists<'a, Side, (&'a Side, &'a [Word], M::Edge)>,
    sum: Sum,
    words: Vec<Word>,
}

impl<'a, M: Moves> Worker<'a, M> {
    #[inline(always)]
    fn make_bucket(
        &mut self,
        context: &Context,
        sources: impl Iterator<Item = (Bucket<'a>, M::Link)>,
        rows: &mut impl Rows,
    ) -> Result<()> {
        let Worker { moves, edges, sum, words } = self;
        edges.clear();
        for (bucket, link) in sources {
            for (row, words) in bucket.iter() {
                moves.each_edge(
                    row,
                    words,
                    link,
                    #[inline(always)]
                    |after, words, edge| {
                        prefetch(words.as_ptr());
                        edges.push(after, (&row.theirs, words, edge))
                    },
                );
                edges.pay()?;
            }
        }
        for (place, (after, last)) in edges.lasts.iter().enumerate() {
            if let Some(&(_, next)) = edges.lasts.get(place + 1) {
                prefetch(&edges.values[next as usize]);
            }
            for &(theirs, words, edge) in edges.chain(*last) {
                moves.follow(context.cpu, theirs, words, edge, sum);
            }
            sum.take(words);
            if !words.is_empty() {
                moves.hope().prune(after, words);
                moves.remove_checks(after, words);
                rows.add(*after, words, moves.hope())?;
                context.check()?;
            }
        }
        Ok(())
    }
}
