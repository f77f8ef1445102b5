//! Settings of the whole process, which a library has no business making.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The exit code for a failure of the machine.
pub const SYSTEM_FAILURE: u8 = 3;

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Makes resident memory follow what is allocated, so that `--mem` can hold.
pub fn prepare() {
    // SAFETY: these calls take plain integers, and no other thread exists yet.
    #[cfg(unix)]
    unsafe {
        // Left alone, glibc raises this threshold and then keeps freed tables resident.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        // A file past `ulimit -f` should be an error with a message.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Returns a flag that the first signal sets. A second SIGINT or SIGTERM ends the process at once.
pub fn stop_on_signals() -> Arc<AtomicBool> {
    let stop = Arc::<AtomicBool>::default();
    // Without handlers a signal simply kills, which every command also survives.
    let catch = |signal: i32| {
        let _ = flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize);
        let _ = flag::register(signal, Arc::clone(&stop));
    };
    for signal in [SIGINT, SIGTERM] {
        let _ = flag::register_conditional_shutdown(signal, 128 + signal, Arc::clone(&stop));
        catch(signal);
    }
    #[cfg(unix)]
    if !is_ignored(libc::SIGHUP) {
        catch(libc::SIGHUP);
    }
    stop
}

/// Under `nohup`, SIGHUP is ignored and must stay so.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends the process with a message, where the standard library would abort. Nothing here allocates.
pub fn exit_out_of_memory() {
    #[cfg(unix)]
    {
        let message = "error: the system refuses more memory; lower --mem or --threads, or raise the limit (ulimit -v)\n";
        // SAFETY: the pointer and the length are those of a string that is never freed.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(SYSTEM_FAILURE.into());
        }
    }
}

pub fn signal_received() -> Option<u8> {
    Some(RECEIVED.load(Ordering::SeqCst) as u8).filter(|&signal| signal != 0)
}
