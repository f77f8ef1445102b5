//! What the machine has to give, where the user has not said what to take.

use std::sync::LazyLock;

use super::budget::{MIB, MIN_MEMORY};
use super::cgroup;

/// With less, the shards of a deep ply are thin, and each repeats much of the work of the others.
const MEMORY_PER_THREAD: u64 = 512 * MIB;
const USUAL_LEAST_MEMORY: u64 = 1024 * MIB;

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The default memory cap for so many threads.
pub fn default_memory(threads: usize) -> u64 {
    static SPARE: LazyLock<u64> = LazyLock::new(|| spare(free_memory(), cgroup::memory_limit()));
    memory_for(threads, *SPARE)
}

fn memory_for(threads: usize, spare: u64) -> u64 {
    let wanted = MEMORY_PER_THREAD.saturating_mul(threads as u64).max(USUAL_LEAST_MEMORY);
    (wanted.min(spare) / MIB * MIB).max(MIN_MEMORY)
}

/// The rest is left for the pages of files, and for other processes.
fn spare(free: Option<u64>, limit: Option<u64>) -> u64 {
    let of_machine = free.map_or(USUAL_LEAST_MEMORY, |free| free / 2);
    limit.map_or(of_machine, |limit| of_machine.min(limit / 4 * 3))
}

#[cfg(target_os = "linux")]
fn free_memory() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix("MemAvailable:"))?;
    line.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}

/// Other systems tell only all that they have, of which half is taken to be free.
#[cfg(all(unix, not(target_os = "linux")))]
fn free_memory() -> Option<u64> {
    // SAFETY: the calls take and return plain integers.
    let [pages, size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|it| unsafe { libc::sysconf(it) });
    Some(u64::try_from(pages).ok()? * u64::try_from(size).ok()? / 2)
}

#[cfg(not(unix))]
fn free_memory() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_follows_the_threads_within_what_is_free() {
        const GIB: u64 = 1024 * MIB;
        for (threads, free, limit, expected) in [
            (1, Some(16 * GIB), None, GIB),
            (16, Some(60 * GIB), None, 8 * GIB),
            (64, Some(20 * GIB), None, 10 * GIB),
            (64, Some(500 * GIB), Some(4 * GIB), 3 * GIB),
            (2, Some(GIB), None, GIB / 2),
            (2, Some(10 * MIB), None, MIN_MEMORY),
            (64, None, None, GIB),
        ] {
            assert_eq!(memory_for(threads, spare(free, limit)), expected);
        }
    }
}
