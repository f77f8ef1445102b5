//! A ply in memory: a row of bits for each of their sides, with a column for each of ours.

use std::ops::Range;

use crate::board::Squares;
use crate::hope::Hope;
use crate::memory::{Lease, Memory};
use crate::side::Side;
use base::error::Result;

/// 64 columns of a row, whose words are in order: the positions that are reached, and those of them
/// that only one line reaches.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Word {
    /// Which 64.
    pub index: u32,
    pub reached: u64,
    pub once: u64,
}

/// One of their sides may have two rows: for the doomed columns (see `hope.rs`), and for the others.
pub struct Row {
    pub theirs: Side,
    words: Range<u32>,
    /// If its columns are doomed, the squares on which a capture rescues any. Otherwise it is empty.
    pub rescues: Squares,
}

/// Their pawns and their king.
pub type Key = (Squares, u8);

pub fn key_of(side: &Side) -> Key {
    (side.pawns, side.king)
}

/// The rows with one key. Officers' moves stay within it, so its work stays in the cache.
#[derive(Clone, Copy)]
pub struct Bucket<'a> {
    /// There is at least one.
    pub rows: &'a [Row],
    words: &'a [Word],
}

impl<'a> Bucket<'a> {
    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = (&'a Row, &'a [Word])> {
        let words_of =
            move |row: &Row| &self.words[row.words.start as usize..row.words.end as usize];
        self.rows.iter().map(move |row| (row, words_of(row)))
    }
}

/// The rows that one thread has made, one bucket after another.
pub struct Shelf<'a> {
    rows: Vec<Row>,
    words: Vec<Word>,
    lease: Lease<'a>,
}

impl<'a> Shelf<'a> {
    pub fn new(memory: &'a Memory) -> Result<Shelf<'a>> {
        Ok(Shelf { rows: Vec::new(), words: Vec::new(), lease: memory.lease(0)? })
    }
}

/// Where the rows of a new ply go. Each thread has its own.
pub trait Rows: Send {
    fn add(&mut self, theirs: Side, words: &[Word], hope: &Hope) -> Result<()>;
}

impl Rows for Shelf<'_> {
    #[inline(always)]
    fn add(&mut self, theirs: Side, words: &[Word], hope: &Hope) -> Result<()> {
        let start = self.words.len();
        self.words.extend(words.iter().filter(|word| word.reached != 0));
        self.words[start..].sort_unstable_by_key(|word| word.index);
        let (doomed, rescues) = hope.doomed_among(&self.words[start..]);
        let [start, middle, end] =
            [start, self.words.len() - doomed, self.words.len()].map(|place| place as u32);
        for (words, rescues) in [(start..middle, 0), (middle..end, rescues)] {
            self.rows.extend((!words.is_empty()).then_some(Row { theirs, words, rescues }));
        }
        let bytes = size_of_val(&self.rows[..]) + size_of_val(&self.words[..]);
        self.lease.grow_to(bytes.next_multiple_of(1 << 14))
    }
}

pub struct Matrix<'a> {
    pub columns: Vec<Side>,
    pub shelves: Vec<Shelf<'a>>,
    pub _lease: Lease<'a>,
}

impl Matrix<'_> {
    pub fn buckets(&self) -> impl Iterator<Item = Bucket<'_>> {
        self.shelves.iter().flat_map(|Shelf { rows, words, .. }| {
            let runs = rows.chunk_by(|one, next| key_of(&one.theirs) == key_of(&next.theirs));
            runs.map(|rows| Bucket { rows, words })
        })
    }

    /// For each word, the columns that have any position, and the union of `squares` over its rows.
    pub fn survey<const N: usize>(
        &self,
        squares: impl Fn(&Side) -> [Squares; N],
    ) -> Vec<(u64, [Squares; N])> {
        let mut found = vec![(0, [0; N]); self.columns.len().div_ceil(64)];
        for (row, words) in self.buckets().flat_map(Bucket::iter) {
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
    pub const BYTES_PER_WORD: usize = size_of::<[u64; 2]>() + size_of::<u32>() + size_of::<Word>();

    pub fn new(words: usize) -> Sum {
        Sum { bits: vec![[0; 2]; words], touched: vec![0; words + 1], count: 0 }
    }

    /// Adds a line to each of some columns, or more than one where `once` has no bit.
    #[inline(always)]
    pub fn add(&mut self, index: u32, columns: u64, once: u64) {
        let [reached, again] = &mut self.bits[index as usize];
        let before = *reached;
        *again |= columns & (before | !once);
        *reached = before | columns;
        self.touched[self.count] = index;
        self.count += usize::from((before == 0) & (columns != 0));
    }

    /// Moves the row into a list, and starts a new one.
    #[inline(always)]
    pub fn take(&mut self, words: &mut Vec<Word>) {
        words.clear();
        words.extend(self.touched[..std::mem::take(&mut self.count)].iter().map(|&index| {
            let [reached, again] = std::mem::take(&mut self.bits[index as usize]);
            Word { index, reached, once: !again }
        }));
    }
}
