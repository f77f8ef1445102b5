//! Cuts the columns of each pattern into a rectangle for each tile, and lists those by tile.

use base::simd::prefetch;
use bytemuck::{Pod, Zeroable};
use tiles::{LaneSet, Lanes, TILE_LANES, WideLanes};

use super::load::{Columns, Pattern};
use crate::enumerate::parcel::MAX_COLUMNS;

/// The cells that some lanes of a tile have, which all follow one pattern.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Rectangle {
    movers: u64,
    pattern: u32,
}

impl Rectangle {
    /// Ends the list of a tile.
    const END: Rectangle = Rectangle { movers: 0, pattern: u32::MAX };
    const WORDS: usize = size_of::<Rectangle>() / size_of::<u32>();
}

/// A rectangle that is still among the others of its pattern.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Unsorted {
    movers: LaneSet,
    tile: u32,
}

/// The memory that rectangles take while they are sorted. They end up in that of their columns.
pub fn bytes_to_arrange(rectangles: usize, columns: usize) -> usize {
    let sorted = rectangles * size_of::<Rectangle>();
    rectangles * size_of::<Unsorted>() + sorted.saturating_sub(columns * size_of::<u32>())
}

pub struct Rectangles {
    /// The list of one tile after another, each in the order of its patterns.
    words: Vec<u32>,
    starts: Vec<u32>,
    /// For each tile, at least the number of inputs that it meets.
    pub inputs: Vec<usize>,
    pub patterns: Vec<Pattern>,
}

impl Rectangles {
    /// `ranks` has each mover's place among the lanes of all tiles. If the rectangles would take more
    /// than `room` bytes, it gives about what they need.
    #[inline(always)]
    pub fn new(
        mut columns: Columns,
        ranks: &[u32],
        tiles: usize,
        room: usize,
    ) -> Result<Rectangles, usize> {
        let unsorted = cut_by_tile(&columns.movers, &mut columns.ends, ranks, tiles, room)?;
        Ok(Rectangles::sorted_by_tile(unsorted, columns, tiles))
    }

    /// A counting sort. Fresh pages are dear, so it writes over the columns.
    #[inline(never)]
    fn sorted_by_tile(unsorted: Vec<Unsorted>, columns: Columns, tiles: usize) -> Rectangles {
        let Columns { patterns, movers: mut words, ends } = columns;
        let mut starts = vec![0; tiles + 1];
        unsorted.iter().for_each(|rectangle| starts[rectangle.tile as usize + 1] += 1);
        (0..tiles).for_each(|tile| starts[tile + 1] += starts[tile] + 1);
        words.resize(starts[tiles] as usize * Rectangle::WORDS, 0);
        words.shrink_to_fit();
        let sorted: &mut [Rectangle] = bytemuck::cast_slice_mut(&mut words);
        let mut places = starts[..tiles].to_vec();
        let mut inputs = vec![0; tiles];
        let mut start = 0;
        for (pattern, end) in (0..).zip(ends) {
            let lanes = patterns[pattern as usize].lanes.count();
            for &Unsorted { movers, tile } in &unsorted[start..end as usize] {
                let place = &mut places[tile as usize];
                sorted[*place as usize] = Rectangle { movers: movers.0, pattern };
                *place += 1;
                inputs[tile as usize] += lanes;
            }
            start = end as usize;
        }
        places.into_iter().for_each(|place| sorted[place as usize] = Rectangle::END);
        Rectangles { words, starts, inputs, patterns }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.words[..])
            + size_of_val(&self.starts[..])
            + size_of_val(&self.inputs[..])
            + size_of_val(&self.patterns[..])
    }

    /// With its end. A tile past the last has nothing else.
    #[inline(always)]
    fn list_of(&self, tile: usize) -> &[Rectangle] {
        let Some(&[start, end]) = self.starts.get(tile..tile + 2) else { return &[Rectangle::END] };
        &bytemuck::cast_slice(&self.words)[start as usize..end as usize]
    }

    /// Visits the lanes and the pattern of each rectangle of a tile. `fetch` is shown a pattern a
    /// little before its turn.
    #[inline(always)]
    pub fn each_of<E>(
        &self,
        tile: usize,
        fetch: impl Fn(&Pattern),
        mut visit: impl FnMut(LaneSet, &Pattern) -> Result<(), E>,
    ) -> Result<(), E> {
        const AHEAD: usize = 6;
        let list = self.list_of(tile);
        let rectangles = &list[..list.len() - 1];
        for (index, rectangle) in rectangles.iter().enumerate() {
            if let Some(later) = rectangles.get(index + 2 * AHEAD) {
                prefetch(self.patterns.as_ptr().wrapping_add(later.pattern as usize));
                fetch(&self.patterns[rectangles[index + AHEAD].pattern as usize]);
            }
            visit(LaneSet(rectangle.movers), &self.patterns[rectangle.pattern as usize])?;
        }
        Ok(())
    }

    /// The rectangles of the tiles from `first` on, with those of one pattern side by side.
    #[inline(always)]
    pub fn side_by_side(&self, first: usize) -> SideBySide<'_> {
        SideBySide(std::array::from_fn(|part| self.list_of(first + part)))
    }
}

/// Merges the lists of a few tiles. It gives the lanes and the number of each pattern.
pub struct SideBySide<'a>([&'a [Rectangle]; WideLanes::TILES]);

impl Iterator for SideBySide<'_> {
    type Item = (WideLanes, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<(WideLanes, u32)> {
        let pattern = self.0.iter().fold(u32::MAX, |least, list| least.min(list[0].pattern));
        if pattern == Rectangle::END.pattern {
            return None;
        }
        let mut movers = WideLanes::NONE;
        for (list, lanes) in self.0.iter_mut().zip(&mut movers.0) {
            let has_pattern = list[0].pattern == pattern;
            *lanes = LaneSet(list[0].movers).when(has_pattern);
            *list = &list[usize::from(has_pattern)..];
        }
        Some((movers, pattern))
    }
}

/// The movers of each pattern set their lanes in the masks of their tiles, and each mask that is in
/// use then makes a rectangle. A mover that comes twice starts another. The `ends` of each pattern's
/// movers become those of its rectangles.
#[inline(always)]
fn cut_by_tile(
    movers: &[u32],
    ends: &mut [u32],
    ranks: &[u32],
    tiles: usize,
    room: usize,
) -> Result<Vec<Unsorted>, usize> {
    let mut rectangles = Vec::new();
    let mut masks = vec![LaneSet::NONE; tiles];
    let mut in_use = [0; MAX_COLUMNS];
    let mut start = 0;
    for end in ends {
        let mut count = 0;
        for &mover in &movers[start..*end as usize] {
            let rank = ranks[mover as usize];
            let tile = rank / TILE_LANES as u32;
            let lane = LaneSet::of(rank as usize % TILE_LANES);
            let mask = &mut masks[tile as usize];
            if (*mask & lane).any() {
                rectangles.push(Unsorted { movers: lane, tile });
            }
            in_use[count % MAX_COLUMNS] = tile;
            count += usize::from(!mask.any());
            *mask |= lane;
        }
        rectangles.extend(
            in_use[..count]
                .iter()
                .map(|&tile| Unsorted { movers: std::mem::take(&mut masks[tile as usize]), tile }),
        );
        start = std::mem::replace(end, rectangles.len() as u32) as usize;
        let bytes = bytes_to_arrange(rectangles.len(), movers.len());
        if bytes > room {
            return Err(bytes * movers.len() / start);
        }
    }
    Ok(rectangles)
}
