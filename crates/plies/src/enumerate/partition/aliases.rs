//! Remembers which movers each shard has been sent, and under which alias.
//!
//! The tiles of a ply have much the same opponents, and the same men are taken from them. So a new
//! mover is known by where it comes from: its opponent's rank in the dictionary, and a [`Source`].
//! Finding it again then takes no hash of its men, and no search for its shard. Ranks that are
//! neighbours share a page of aliases, if they go to one shard.

use chess::Color;
use chess::bitboard::Bitboard;
use chess::hash::{QuickMap, entry_bytes};
use tiles::{DictionaryId, Signature};

use crate::enumerate::parcel::Alias;

/// The shard of the movers that are not wanted.
pub const NOWHERE: u32 = u32::MAX;
/// The page that ends every chain.
const END: u32 = 0;
/// The chains of so many neighbouring ranks are listed together, so that few need a search.
const RANKS_PER_LIST: u32 = 16 * Alias::PER_PAGE;
const BYTES_PER_LIST: usize = size_of::<List>() + entry_bytes::<u64, u32>();
const BYTES_PER_SOURCE: usize = entry_bytes::<SourceKey, u32>();
/// What a page takes of the memory of its shard's merge.
const BYTES_TO_RECEIVE_PAGE: usize = Alias::PER_PAGE as usize * size_of::<u32>();

/// All that makes a mover out of a rank.
#[derive(Clone, Copy)]
pub struct Source {
    pub dictionary: DictionaryId,
    pub turn: Color,
    pub victim: Bitboard,
}

/// A source, and the signature of the opponents, which decides where its movers go.
type SourceKey = (Signature, Bitboard, u64);

/// For each page's worth of ranks, the start of their chain of pages.
type List = [u32; (RANKS_PER_LIST / Alias::PER_PAGE) as usize];

struct Page {
    /// The lines that are in use.
    lines: u64,
    shard: u32,
    /// Its number among the pages of that shard.
    number: u32,
    /// Another page of the same ranks.
    next: u32,
}

pub struct Aliases {
    memory: usize,
    dictionary: Option<DictionaryId>,
    sources: QuickMap<SourceKey, u32>,
    /// For a source's number and some ranks, the place of their list.
    places: QuickMap<u64, u32>,
    lists: Vec<List>,
    pages: Vec<Page>,
    pages_by_shard: Vec<u32>,
    most_pages_of_a_shard: u32,
    /// The source in hand, and the key and the place of the list in hand.
    source: u32,
    key: u64,
    place: u32,
}

impl Aliases {
    /// It takes about `memory` bytes, and so does each shard's merge to keep track of it.
    pub fn new(shards: u32, memory: usize) -> Aliases {
        Aliases {
            memory,
            dictionary: None,
            sources: QuickMap::default(),
            places: QuickMap::default(),
            lists: Vec::new(),
            pages: vec![Page { lines: u64::MAX, shard: NOWHERE, number: 0, next: END }],
            pages_by_shard: vec![0; shards as usize],
            most_pages_of_a_shard: 0,
            source: 0,
            key: u64::MAX,
            place: 0,
        }
    }

    /// Comes before up to `count` ranks of one source are looked up. Only here can aliases lapse.
    pub fn begin(&mut self, source: Source, signature: Signature, count: usize) {
        let bytes = size_of_val(&self.pages[..])
            + self.lists.len() * BYTES_PER_LIST
            + self.sources.len() * BYTES_PER_SOURCE;
        let pages = self.most_pages_of_a_shard as usize;
        let is_full = bytes.max(pages * BYTES_TO_RECEIVE_PAGE) > self.memory
            || pages + count > (Alias::MAX_PAGES - Alias::PAGES_FOR_ONE_USE) as usize;
        if self.dictionary.replace(source.dictionary) != Some(source.dictionary) || is_full {
            self.forget();
        }
        let next = self.sources.len() as u32;
        let key = (signature, source.victim, source.turn as u64);
        self.source = *self.sources.entry(key).or_insert(next);
        self.key = u64::MAX;
    }

    #[cold]
    fn forget(&mut self) {
        for page in self.pages.drain(1..).filter(|page| page.shard != NOWHERE) {
            self.pages_by_shard[page.shard as usize] = 0;
        }
        self.sources.clear();
        self.places.clear();
        self.lists.clear();
        self.most_pages_of_a_shard = 0;
    }

    /// The shard and the alias of a rank's mover, if it has been given one.
    #[inline(always)]
    pub fn find(&mut self, rank: u32) -> Option<(u32, Alias)> {
        let key = u64::from(self.source) << u32::BITS | u64::from(rank / RANKS_PER_LIST);
        if key != self.key {
            self.turn_to(key);
        }
        let place = self.first_page(rank, |page| page.lines >> (rank % Alias::PER_PAGE) & 1 == 1);
        let page = &self.pages[place as usize];
        (place != END).then(|| (page.shard, Alias::new(page.number, rank)))
    }

    #[inline(never)]
    fn turn_to(&mut self, key: u64) {
        self.key = key;
        self.place = *self.places.entry(key).or_insert_with(|| {
            self.lists.push([END; _]);
            self.lists.len() as u32 - 1
        });
    }

    #[inline(always)]
    fn chain_of(&mut self, rank: u32) -> &mut u32 {
        &mut self.lists[self.place as usize][(rank % RANKS_PER_LIST / Alias::PER_PAGE) as usize]
    }

    /// Gives an alias to the mover that [`Aliases::find`] has just missed.
    #[inline(always)]
    pub fn give(&mut self, rank: u32, shard: u32) -> Alias {
        let mut place = self.first_page(rank, |page| page.shard == shard || page.number == 0);
        if place == END {
            place = self.add_page(rank, shard);
        }
        let page = &mut self.pages[place as usize];
        page.lines |= 1 << (rank % Alias::PER_PAGE);
        Alias::new(page.number, rank)
    }

    /// The test must hold for the page at the end.
    #[inline(always)]
    fn first_page(&mut self, rank: u32, test: impl Fn(&Page) -> bool) -> u32 {
        let mut place = *self.chain_of(rank);
        while !test(&self.pages[place as usize]) {
            place = self.pages[place as usize].next;
        }
        place
    }

    #[inline(never)]
    fn add_page(&mut self, rank: u32, shard: u32) -> u32 {
        let mut number = Alias::PAGES_FOR_ONE_USE;
        if let Some(count) = self.pages_by_shard.get_mut(shard as usize) {
            number += *count;
            *count += 1;
            self.most_pages_of_a_shard = self.most_pages_of_a_shard.max(*count);
        }
        let place = self.pages.len() as u32;
        let next = std::mem::replace(self.chain_of(rank), place);
        self.pages.push(Page { lines: 0, shard, number, next });
        place
    }
}
