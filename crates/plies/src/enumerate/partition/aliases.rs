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
/// The chains of so many neighbouring ranks are listed together. Most such lists are empty.
const RANKS_PER_LIST: u32 = 16 * Alias::PER_PAGE;
/// The list that stands for all the empty ones.
const EMPTY: u32 = 0;
const BYTES_PER_SOURCE: usize = entry_bytes::<SourceKey, usize>();
/// What a page takes of the memory of its shard's merge.
const BYTES_TO_RECEIVE_PAGE: usize = Alias::PER_PAGE as usize * size_of::<u32>();

/// All that makes a mover out of a rank.
#[derive(Clone, Copy)]
pub struct Source {
    pub dictionary: DictionaryId,
    /// The length of the dictionary.
    pub ranks: usize,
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
    /// For each source, where its part of `places` starts.
    sources: QuickMap<SourceKey, usize>,
    /// For each list's worth of a source's ranks, the place of their list.
    places: Vec<u32>,
    lists: Vec<List>,
    pages: Vec<Page>,
    pages_by_shard: Vec<u32>,
    most_pages_of_a_shard: u32,
    /// The start of the source in hand.
    start: usize,
}

impl Aliases {
    /// It takes about `memory` bytes, and so does each shard's merge to keep track of it.
    pub fn new(shards: u32, memory: usize) -> Aliases {
        Aliases {
            memory,
            dictionary: None,
            sources: QuickMap::default(),
            places: Vec::new(),
            lists: vec![[END; _]],
            pages: vec![Page { lines: u64::MAX, shard: NOWHERE, number: 0, next: END }],
            pages_by_shard: vec![0; shards as usize],
            most_pages_of_a_shard: 0,
            start: 0,
        }
    }

    /// Comes before up to `count` ranks of one source are looked up. Only here can aliases lapse.
    pub fn begin(&mut self, source: Source, signature: Signature, count: usize) {
        let bytes = size_of_val(&self.pages[..])
            + size_of_val(&self.lists[..])
            + size_of_val(&self.places[..])
            + self.sources.len() * BYTES_PER_SOURCE;
        let pages = self.most_pages_of_a_shard as usize;
        let is_full = bytes.max(pages * BYTES_TO_RECEIVE_PAGE) > self.memory
            || pages + count > (Alias::MAX_PAGES - Alias::PAGES_FOR_ONE_USE) as usize;
        if self.dictionary.replace(source.dictionary) != Some(source.dictionary) || is_full {
            self.forget();
        }
        let key = (signature, source.victim, source.turn as u64);
        self.start = *self.sources.entry(key).or_insert_with(|| {
            let start = self.places.len();
            self.places.resize(start + source.ranks.div_ceil(RANKS_PER_LIST as usize), EMPTY);
            start
        });
    }

    #[cold]
    fn forget(&mut self) {
        for page in self.pages.drain(1..).filter(|page| page.shard != NOWHERE) {
            self.pages_by_shard[page.shard as usize] = 0;
        }
        self.sources.clear();
        self.places.clear();
        self.lists.truncate(1);
        self.most_pages_of_a_shard = 0;
    }

    /// The shard and the alias of a rank's mover, if it has been given one.
    #[inline(always)]
    pub fn find(&self, rank: u32) -> Option<(u32, Alias)> {
        let place = self.first_page(rank, |page| page.lines >> (rank % Alias::PER_PAGE) & 1 == 1);
        let page = &self.pages[place as usize];
        (place != END).then(|| (page.shard, Alias::new(page.number, rank)))
    }

    /// Where a rank is found: in `places`, and then in its list.
    #[inline(always)]
    fn indices_of(&self, rank: u32) -> (usize, usize) {
        let chain = rank % RANKS_PER_LIST / Alias::PER_PAGE;
        (self.start + (rank / RANKS_PER_LIST) as usize, chain as usize)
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
    fn first_page(&self, rank: u32, test: impl Fn(&Page) -> bool) -> u32 {
        let (list, chain) = self.indices_of(rank);
        let mut place = self.lists[self.places[list] as usize][chain];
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
        let (list, chain) = self.indices_of(rank);
        if self.places[list] == EMPTY {
            self.places[list] = self.lists.len() as u32;
            self.lists.push([END; _]);
        }
        let next = std::mem::replace(&mut self.lists[self.places[list] as usize][chain], place);
        self.pages.push(Page { lines: 0, shard, number, next });
        place
    }
}
