//! A sort for code that is not hot.
//!
//! The standard sorts add about 8 KiB to the program for each type and key, and the program counts
//! toward the memory cap. This one sorts indices through a pointer, so there is only one copy of it.

use std::cmp::Ordering;

/// Sorts stably, by a key that is computed once for each item.
pub fn cold_sort<T, K: Ord>(items: &mut [T], key: impl FnMut(&T) -> K) {
    let keys: Vec<K> = items.iter().map(key).collect();
    let swaps = swaps_that_sort(keys.len(), &|one, other| keys[one].cmp(&keys[other]));
    for (place, source) in swaps.into_iter().enumerate() {
        items.swap(place, source);
    }
}

/// For each place in turn, where its item then is.
#[inline(never)]
fn swaps_that_sort(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources: Vec<usize> = (0..len).collect();
    sources.sort_by(|&one, &other| compare(one, other));
    for place in 0..len {
        // An item from an earlier place has been swapped on from there.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[test]
fn it_sorts_as_the_standard_stable_sort_does() {
    let mut rng = fastrand::Rng::with_seed(1);
    for len in 0..100 {
        let mut items: Vec<(u8, usize)> = (0..len).map(|index| (rng.u8(..10), index)).collect();
        let mut expected = items.clone();
        expected.sort_by_key(|item| item.0);
        cold_sort(&mut items, |item| item.0);
        assert_eq!(items, expected);
    }
}
