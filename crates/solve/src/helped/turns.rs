//! Runs the search with and without pictures in turn, until one of them is through.
//!
//! Pictures can make a search a thousand times as quick. But where the men are hemmed in, the
//! pictures are many and the positions few. Nothing tells the two cases apart beforehand, so each
//! search gets ever longer turns. They share their counts, and little of a turn is lost.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::runtime::{Context, add, lock};
use chess::{Position, RawMove};

use super::goal::{End, Goal};
use super::pictures::Pictures;
use super::pictures::finder::Finder;
use super::search::{LineSearch, Memo};

const FIRST_TURN: Duration = Duration::from_millis(3);
/// A turn with pictures is this many times as long as one without.
const TURN_RATIO: u32 = 4;
/// Fewer plies than this are searched on one thread, and with no pictures.
const LONG_FROM: u32 = 5;

/// The end of a turn.
#[derive(Clone, Copy, Default)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    /// As [`Context::check`], and fails in the same way when the turn is over.
    #[inline]
    pub fn check(self, context: &Context) -> Result<()> {
        if self.0.is_some_and(|end| Instant::now() > end) {
            return Err(Error::stopped());
        }
        context.check()
    }
}

/// `None` if the time was too short.
fn take_turn<T>(
    context: &Context,
    time: Duration,
    work: impl FnOnce(Deadline) -> Result<T>,
) -> Result<Option<T>> {
    match work(Deadline(Some(Instant::now() + time))) {
        Err(error) if error.kind() == ErrorKind::Stopped => context.check().map(|()| None),
        outcome => outcome.map(Some),
    }
}

/// Where a count begins.
#[derive(Clone, Copy)]
pub struct Root<'a> {
    pub position: &'a Position,
    pub first_moves: &'a [RawMove],
    pub plies: u32,
}

/// Counts the solutions of one diagram, of its full length and of shorter ones.
pub struct LineCounter {
    pub memo: Memo,
    /// The diagram and its full length, until the pictures are first wanted.
    unstarted: Option<(Position, u32)>,
    finder: Option<Finder>,
    pub pictures: Option<Pictures>,
}

impl LineCounter {
    pub fn new(memo: Memo, start: &Position, plies: u32) -> LineCounter {
        let has_pictures = !matches!(memo.goal.end, End::Diagram(_) | End::Position(_));
        let unstarted = has_pictures.then_some((*start, plies));
        LineCounter { memo, unstarted, finder: None, pictures: None }
    }

    fn goal(&self) -> &Goal {
        &self.memo.goal
    }

    /// A search from the diagram, with the pictures if they are known.
    pub fn search<'a>(&'a self, context: &'a Context, plies: u32) -> LineSearch<'a> {
        LineSearch::new(context, &self.memo).toward(self.pictures.as_ref(), plies)
    }

    /// The lines that start with each first move, until there are as many as the memo wants.
    pub fn count(&mut self, context: &Context, root: Root) -> Result<Vec<u128>> {
        let mut time = FIRST_TURN;
        while root.plies >= LONG_FROM
            && (self.unstarted.is_some() || self.finder.is_some() || self.pictures.is_some())
        {
            let plain = |deadline| self.count_with(context, root, None, deadline);
            if let Some(counts) = take_turn(context, time, plain)? {
                return Ok(counts);
            }
            let guided = |deadline| {
                self.find_pictures(context, deadline)?;
                self.count_with(context, root, self.pictures.as_ref(), deadline)
            };
            if let Some(counts) = take_turn(context, time * TURN_RATIO, guided)? {
                return Ok(counts);
            }
            time *= 2;
        }
        self.count_with(context, root, None, Deadline::default())
    }

    pub fn find_pictures(&mut self, context: &Context, deadline: Deadline) -> Result<()> {
        if let Some((start, plies)) = self.unstarted.take() {
            let goal = self.goal();
            let diagram = goal.finale(&start, plies).position.passed();
            let needs_check = !matches!(goal.end, End::Stalemate);
            self.finder = Finder::new(context, &diagram, goal.moves_left(plies), needs_check);
        }
        if let Some(finder) = &self.finder {
            finder.go_on(context, deadline)?;
            self.pictures = self.finder.take().and_then(Finder::into_pictures);
        }
        Ok(())
    }

    pub fn count_with(
        &self,
        context: &Context,
        root: Root,
        pictures: Option<&Pictures>,
        deadline: Deadline,
    ) -> Result<Vec<u128>> {
        if self.goal().ends_early(root.position) {
            return Ok(Vec::new());
        }
        let begin =
            || LineSearch::new(context, &self.memo).toward(pictures, root.plies).until(deadline);
        if root.plies >= LONG_FROM && context.workers() > 1 {
            self.fill_memo(context, root, &begin)?;
        }
        let mut search = begin();
        let mut counts = Vec::new();
        let mut total = 0;
        for &mv in root.first_moves {
            let count = search.count_after(root.position, mv, root.plies - 1)?;
            add(&mut total, count)?;
            let excess = total.saturating_sub(self.memo.most);
            counts.push(count - excess);
            if total >= self.memo.most {
                break;
            }
        }
        Ok(counts)
    }

    /// Has all threads count the positions that lie two plies deep.
    fn fill_memo<'a>(
        &self,
        context: &Context,
        root: Root,
        begin: &(dyn Fn() -> LineSearch<'a> + Sync),
    ) -> Result<()> {
        let replies_taken = Vec::from_iter(root.first_moves.iter().map(|_| AtomicUsize::new(0)));
        let wanted = Mutex::new(self.memo.most);
        let count_replies = |search: &mut LineSearch, next: &Position, taken: &AtomicUsize| {
            let replies = next.raw_moves();
            while let Some(&reply) = replies.get(taken.fetch_add(1, Relaxed))
                && *lock(&wanted) > 0
            {
                let count = search.count_after(next, reply, root.plies - 2)?;
                let mut wanted = lock(&wanted);
                *wanted = wanted.saturating_sub(count);
            }
            Ok(true)
        };
        let each_thread = |_| {
            let mut search = begin();
            for (&mv, taken) in root.first_moves.iter().zip(&replies_taken) {
                search.go_into(root.position, mv, root.plies - 1, &mut |search, next| {
                    count_replies(search, next, taken)
                })?;
            }
            Ok(())
        };
        context.on_threads(context.workers(), each_thread).map(drop)
    }
}
