//! A ply in memory: a row of bits for each of their sides, with a column for each of ours.

use std::ops::Range;
use std::sync::Arc;

use crate::board::{FIRST_RANK, Squares};
use crate::hope::Hope;
use crate::memory::{Lease, Memory};
use crate::side::Side;
use base::error::Result;

/// A thread's shelf is full at this part of its share of the memory.
const SHELVES_PER_THREAD: usize = 64;
const LEAST_SHELF_BYTES: usize = 1 << 18;

/// Positions in 64 columns of a row, whose words are in order.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Word {
    /// Which 64.
    pub index: u32,
    pub reached: u64,
    /// Whether only one line reaches each. That is rare, so such positions have words of their own.
    pub is_once: bool,
}

/// One of their sides may have two rows: for the doomed columns (see `hope.rs`), and for the others.
pub struct Row {
    pub theirs: Side,
    words: Range<u32>,
    /// If its columns are doomed, the squares on which a capture rescues any. Otherwise it is empty.
    pub rescues: Squares,
}

/// Their pawns, and in the place of the first rank, the square of their king.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u64);

impl Key {
    pub fn pawns(self) -> Squares {
        self.0 & !FIRST_RANK
    }
}

pub fn key_of(side: &Side) -> Key {
    Key(side.pawns | u64::from(side.king))
}

/// Rows with one key. Officers' moves stay within it, so its work stays in the cache.
#[derive(Clone)]
pub struct Bucket<'a> {
    shelf: Arc<Shelf<'a>>,
    rows: Range<u32>,
}

impl Bucket<'_> {
    /// There is at least one.
    #[inline(always)]
    pub fn rows(&self) -> &[Row] {
        &self.shelf.rows[self.rows.start as usize..self.rows.end as usize]
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (&Row, &[Word])> {
        let words = &self.shelf.words[..];
        let words_of = move |row: &Row| &words[row.words.start as usize..row.words.end as usize];
        self.rows().iter().map(move |row| (row, words_of(row)))
    }
}

/// Holds some buckets. It is freed with the last of them, so a ply shrinks as the next one grows.
struct Shelf<'a> {
    rows: Vec<Row>,
    words: Vec<Word>,
    lease: Lease<'a>,
}

/// The rows that one thread has made.
pub struct Shelves<'a> {
    memory: &'a Memory,
    most_bytes: usize,
    open: Shelf<'a>,
    buckets: Vec<Bucket<'a>>,
}

impl<'a> Shelves<'a> {
    pub fn new(memory: &'a Memory, threads: usize) -> Result<Shelves<'a>> {
        Ok(Shelves {
            memory,
            most_bytes: (memory.cap / threads / SHELVES_PER_THREAD).max(LEAST_SHELF_BYTES),
            open: Shelf { rows: Vec::new(), words: Vec::new(), lease: memory.lease(0)? },
            buckets: Vec::new(),
        })
    }

    #[cold]
    fn close_shelf(&mut self) -> Result<()> {
        let empty = Shelf { rows: Vec::new(), words: Vec::new(), lease: self.memory.lease(0)? };
        let mut full = std::mem::replace(&mut self.open, empty);
        full.rows.shrink_to_fit();
        full.words.shrink_to_fit();
        let shelf = Arc::new(full);
        let mut rows = 0..0;
        for alike in shelf.rows.chunk_by(|one, next| key_of(&one.theirs) == key_of(&next.theirs)) {
            rows = rows.end..rows.end + alike.len() as u32;
            self.buckets.push(Bucket { shelf: shelf.clone(), rows: rows.clone() });
        }
        Ok(())
    }

    pub fn into_buckets(mut self) -> Result<Vec<Bucket<'a>>> {
        self.close_shelf()?;
        Ok(self.buckets)
    }
}

/// Where the rows of a new ply go. Each thread has its own.
pub trait Rows: Send {
    fn add(&mut self, theirs: Side, words: &[Word], hope: &Hope) -> Result<()>;
}

impl Rows for Shelves<'_> {
    #[inline(always)]
    fn add(&mut self, theirs: Side, words: &[Word], hope: &Hope) -> Result<()> {
        let shelf = &mut self.open;
        let start = shelf.words.len();
        shelf.words.extend(words.iter().filter(|word| word.reached != 0));
        shelf.words[start..].sort_unstable_by_key(|word| word.index);
        let (doomed, rescues) = hope.doomed_among(&shelf.words[start..]);
        let [start, middle, end] =
            [start, shelf.words.len() - doomed, shelf.words.len()].map(|place| place as u32);
        for (words, rescues) in [(start..middle, 0), (middle..end, rescues)] {
            shelf.rows.extend((!words.is_empty()).then_some(Row { theirs, words, rescues }));
        }
        let bytes = size_of_val(&shelf.rows[..]) + size_of_val(&shelf.words[..]);
        shelf.lease.grow_to(bytes.next_multiple_of(1 << 14))?;
        if bytes < self.most_bytes { Ok(()) } else { self.close_shelf() }
    }
}

pub struct Matrix<'a> {
    pub columns: Vec<Side>,
    pub buckets: Vec<Bucket<'a>>,
    pub _lease: Lease<'a>,
}

impl Matrix<'_> {
    /// For each word, the columns that have any position, and the union of `squares` over its rows.
    pub fn survey<const N: usize>(
        &self,
        squares: impl Fn(&Side) -> [Squares; N],
    ) -> Vec<(u64, [Squares; N])> {
        let mut found = vec![(0, [0; N]); self.columns.len().div_ceil(64)];
        for (row, words) in self.buckets.iter().flat_map(Bucket::iter) {
            let squares = squares(&row.theirs);
            for word in words {
                let (columns, unions) = &mut found[word.index as usize];
                *columns |= word.reached;
                unions.iter_mut().zip(squares).for_each(|(union, more)| *union |= more);
            }
        }
        found
    }
}

/// A row in the making, to which the positions after each move are added.
pub struct Sum {
    /// For each word: the columns that are reached, and those reached by more than one line.
    bits: Vec<[u64; 2]>,
    /// The first `count` are the words in use.
    touched: Vec<u32>,
    count: usize,
}

impl Sum {
    pub const BYTES_PER_WORD: usize = size_of::<([u64; 2], u32, [Word; 2])>();

    pub fn new(words: usize) -> Sum {
        Sum { bits: vec![[0; 2]; words], touched: vec![0; words + 1], count: 0 }
    }

    /// Adds one line to each of some columns, or more than one.
    #[inline(always)]
    pub fn add(&mut self, index: u32, columns: u64, is_once: bool) {
        let [reached, again] = &mut self.bits[index as usize];
        let before = *reached;
        *again |= columns & (before | u64::from(is_once).wrapping_sub(1));
        *reached = before | columns;
        self.touched[self.count] = index;
        self.count += usize::from((before == 0) & (columns != 0));
    }

    /// Moves the row into a list, and starts a new one.
    #[inline(always)]
    pub fn take(&mut self, words: &mut Vec<Word>) {
        words.clear();
        for &index in &self.touched[..std::mem::take(&mut self.count)] {
            let [reached, again] = std::mem::take(&mut self.bits[index as usize]);
            if again != 0 {
                words.push(Word { index, reached: again, is_once: false });
            }
            if reached != again {
                words.push(Word { index, reached: reached ^ again, is_once: true });
            }
        }
    }
}
