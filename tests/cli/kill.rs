//! Kills the program at a chosen point, however fast it runs. Each of its threads is held at every
//! system call, so the disk stands still while a test looks at it.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Kills a command once `is_due` holds. It gives the exit code if the command has ended first.
pub fn kill_when(mut command: Command, mut is_due: impl FnMut() -> bool) -> Option<i32> {
    command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    // SAFETY: these calls take plain integers, and a pointer to a live one.
    unsafe {
        command.pre_exec(|| match libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        });
        let process = command.spawn().unwrap().id() as i32;
        let options = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_EXITKILL;
        let mut status = 0;
        loop {
            let thread = libc::waitpid(-process, &raw mut status, libc::__WALL);
            assert!(thread > 0, "{}", std::io::Error::last_os_error());
            if libc::WIFSTOPPED(status) {
                libc::ptrace(libc::PTRACE_SETOPTIONS, thread, 0, options);
                if is_due() {
                    libc::kill(process, libc::SIGKILL);
                }
                libc::ptrace(libc::PTRACE_SYSCALL, thread, 0, 0);
            } else if thread == process {
                return libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status));
            }
        }
    }
}
