//! From one ply to the next, whichever side moves.
//!
//! ```text
//! for each bucket of the new ply, on any thread:
//!     list the edges into it: (old row, move) -> new row
//!     for each new row:
//!         add up what its edges bring
//!         drop the positions in which the side that has moved is in check
//! ```

use std::sync::Mutex;

use base::error::Result;
use base::runtime::{Context, lock};
use base::simd::{Cpu, prefetch};

use crate::edges::Edges;
use crate::hope::Hope;
use crate::matrix::{Bucket, Key, Matrix, Row, Rows, Sum, Word};
use crate::memory::{Lease, Memory};
use crate::side::Side;

/// Fewer are not worth starting a thread for.
const BUCKETS_PER_THREAD: usize = 4;
/// Few buckets have more rows than this for each row of their sources.
const ROWS_PER_OLD_ROW: usize = 3;

/// The moves of one ply.
pub trait Moves: Sync {
    /// A way from one bucket to another, and from one row to another.
    type Link: Copy + Send;
    type Edge: Copy;

    /// The columns of the new ply.
    fn columns(&self) -> usize;

    fn hope(&self) -> &Hope;

    fn each_link(&self, bucket: &Bucket, visit: impl FnMut(Key, Self::Link));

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

/// The key of a new bucket, an old bucket, and the way from there.
type Source<'a, M> = (Key, Bucket<'a>, <M as Moves>::Link);
/// An edge, after the old row that it is for.
type Listed<'s, M> = (&'s Side, &'s [Word], <M as Moves>::Edge);

pub fn step<M: Moves, R: Rows>(
    context: &Context,
    memory: &Memory,
    matrix: Matrix,
    moves: &M,
    new_rows: impl Fn() -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut lease = memory.lease(0)?;
    let threads = context.workers().min(matrix.buckets.len() / BUCKETS_PER_THREAD);
    let links = Mutex::new(links_from(matrix, moves, &mut lease)?.into_iter());
    context.on_threads(threads, |_| {
        let words = moves.columns().div_ceil(64);
        let _lease = memory.lease(words * Sum::BYTES_PER_WORD)?;
        let mut worker = Worker { context, moves, sum: Sum::new(words), words: Vec::new() };
        let mut room = Edges::<Listed<M>>::new(memory)?;
        let mut rows = new_rows()?;
        let mut sources = Vec::new();
        while let Some(key) = take_next(&links, &mut sources) {
            if moves.is_wanted(key) {
                let mut edges = room.recycled();
                context.cpu.scalar(
                    #[inline(always)]
                    || worker.make_bucket(&sources, &mut edges, &mut rows),
                )?;
                room = edges.recycled();
            }
        }
        Ok(rows)
    })
}

/// Buckets with like keys have mostly the same sources. So in this order those stay in the cache,
/// and their shelf is soon done with.
fn links_from<'a, M: Moves>(
    matrix: Matrix<'a>,
    moves: &M,
    lease: &mut Lease,
) -> Result<Vec<Source<'a, M>>> {
    let mut links = Vec::new();
    for bucket in &matrix.buckets {
        moves.each_link(bucket, |key, link| links.push((key, bucket.clone(), link)));
        lease.grow_to(size_of_val(&links[..]))?;
    }
    links.sort_unstable_by_key(|(key, ..)| *key);
    Ok(links)
}

/// Takes the first links that have one key.
fn take_next<B, L>(
    links: &Mutex<std::vec::IntoIter<(Key, B, L)>>,
    taken: &mut Vec<(Key, B, L)>,
) -> Option<Key> {
    taken.clear();
    let mut links = lock(links);
    let key = links.as_slice().first()?.0;
    let count = links.as_slice().iter().take_while(|link| link.0 == key).count();
    taken.extend(links.by_ref().take(count));
    Some(key)
}

struct Worker<'a, M> {
    context: &'a Context,
    moves: &'a M,
    sum: Sum,
    words: Vec<Word>,
}

impl<M: Moves> Worker<'_, M> {
    #[inline(always)]
    fn make_bucket<'s>(
        &mut self,
        sources: &'s [Source<M>],
        edges: &mut Edges<Listed<'s, M>>,
        rows: &mut impl Rows,
    ) -> Result<()> {
        let Worker { context, moves, sum, words } = self;
        let mut old_rows = 0;
        for (_, bucket, _) in sources {
            prefetch(bucket.rows().as_ptr());
            old_rows += bucket.rows().len();
        }
        edges.make_room(old_rows * ROWS_PER_OLD_ROW);
        for (_, bucket, link) in sources {
            for (row, words) in bucket.iter() {
                moves.each_edge(
                    row,
                    words,
                    *link,
                    #[inline(always)]
                    |after, words, edge| {
                        prefetch(words.as_ptr());
                        edges.push(after, (&row.theirs, words, edge))
                    },
                );
                edges.pay()?;
            }
        }
        for (after, edges) in edges.by_row() {
            for &(theirs, words, edge) in edges {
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
