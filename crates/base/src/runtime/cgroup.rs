//! The memory that Linux lets this process have: a container's, a service's or a Slurm job's.

use std::path::Path;

/// The lowest limit of the process's control groups and their ancestors, if any has one.
pub fn memory_limit() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    lowest_limit(&groups, Path::new("/sys/fs/cgroup"))
}

/// Each line of `groups` is `id:controllers:path`. Version 2 names no controllers.
fn lowest_limit(groups: &str, mount: &Path) -> Option<u64> {
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        // Above `memory.high` a process is not killed, but slowed to a crawl.
        let (root, files): (_, &[_]) = match controllers {
            "" => (mount.to_owned(), &["memory.max", "memory.high"]),
            _ if controllers.contains("memory") => {
                (mount.join("memory"), &["memory.limit_in_bytes"])
            }
            _ => continue,
        };
        for ancestor in Path::new(group.trim_start_matches('/')).ancestors() {
            let read = |file| std::fs::read_to_string(root.join(ancestor).join(file)).ok();
            limits.extend(files.iter().filter_map(|file| read(file)?.trim().parse::<u64>().ok()));
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_holds() {
        let mount = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(mount.path().join("job/step")).unwrap();
        std::fs::create_dir_all(mount.path().join("memory")).unwrap();
        let limit = |groups| lowest_limit(groups, mount.path());
        assert_eq!(limit("0::/job/step\n"), None);
        for (file, text) in [
            ("job/step/memory.max", "max\n"),
            ("job/memory.max", "200\n"),
            ("memory.max", "300\n"),
            ("memory/memory.limit_in_bytes", "400\n"),
        ] {
            std::fs::write(mount.path().join(file), text).unwrap();
        }
        assert_eq!(limit("0::/job/step\n"), Some(200));
        assert_eq!(limit("3:cpu:/job\n2:memory:/hidden/by/the/container\n"), Some(400));
        std::fs::write(mount.path().join("job/step/memory.high"), "100\n").unwrap();
        assert_eq!(limit("0::/job/step\n"), Some(100));
    }
}
