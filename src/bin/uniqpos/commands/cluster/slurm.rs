//! Stages as Slurm job arrays, each waiting for the one before.

use std::fmt::Display;
use std::io::Write;
use std::process::{Command, Stdio};

use serde::Serialize;
use uniqpos::cluster::{Stage, Task};
use uniqpos::{Error, ErrorKind, Result};

use super::shell::{expect_one_line, quote};
use super::unit_command::UnitCommand;
use crate::session::bad_usage;

/// The tasks that are queued at a time, since sites often allow a user 200. A larger stage goes
/// alone. One more job then submits the next stages.
const MAX_QUEUED: usize = 190;

/// The user's options for `sbatch`.
#[derive(Default)]
pub struct SbatchOptions {
    /// Those that say when to start, and so hold only for the first jobs.
    start: Vec<String>,
    /// Those that are passed on. They come last, and so win.
    words: Vec<String>,
    /// The `%N` of an `--array` option, whose indexes are ours to choose.
    throttle: String,
    clusters: Option<String>,
    /// Slurm refuses these beside our `--mem`.
    sets_memory: bool,
}

impl SbatchOptions {
    pub fn parse(texts: &[String]) -> Result<SbatchOptions> {
        let mut all = Vec::new();
        for text in texts {
            all.extend(
                shlex::split(text).ok_or_else(|| bad_usage("a quote in --sbatch is not closed"))?,
            );
        }
        all.iter().try_for_each(|word| expect_one_line(word))?;
        let mut options = SbatchOptions::default();
        let mut words = all.into_iter();
        while let Some(word) = words.next() {
            if let Some(array) = value_of(&word, ["-a", "--array"], &mut words) {
                let at = array.find('%').ok_or_else(|| {
                    bad_usage("of sbatch's --array only a throttle is taken, as in --array=%4; use --tasks")
                })?;
                options.throttle = array[at..].into();
            } else if let Some(clusters) =
                value_of(&word, ["-M", "--clusters", "--cluster"], &mut words)
            {
                if clusters.contains(',') || clusters == "all" {
                    return Err(bad_usage(
                        "name one cluster for sbatch: a job cannot wait for one on another",
                    ));
                }
                options.words.push(format!("--clusters={clusters}"));
                options.clusters = Some(clusters);
            } else if let Some(jobs) =
                value_of(&word, ["-d", "--dependency", "--depend"], &mut words)
            {
                options.start.push(format!("--dependency={jobs}"));
            } else if let Some(time) = value_of(&word, ["-b", "--begin"], &mut words) {
                options.start.push(format!("--begin={time}"));
            } else if word == "-H" || word == "--hold" {
                options.start.push(word);
            } else if word != "-Q" && word != "--quiet" {
                // Those two would keep the job's id from us.
                options.sets_memory |= word.starts_with("--mem-per-");
                options.words.push(word);
            }
        }
        Ok(options)
    }

    /// The options for the job that submits the later stages.
    fn lasting(&self) -> Vec<String> {
        let throttle = (!self.throttle.is_empty()).then(|| format!("--array={}", self.throttle));
        self.words.iter().cloned().chain(throttle).collect()
    }
}

/// The value of an option with one of these names, whether it is attached or is the next word.
fn value_of<const N: usize>(
    word: &str,
    names: [&str; N],
    rest: &mut impl Iterator<Item = String>,
) -> Option<String> {
    for name in names {
        match word.strip_prefix(name) {
            Some("") => return rest.next(),
            Some(value) if !name.starts_with("--") => return Some(value.into()),
            Some(value) if value.starts_with('=') => return Some(value[1..].into()),
            _ => {}
        }
    }
    None
}

pub struct Submission<'a> {
    pub command: UnitCommand,
    pub memory: u64,
    pub threads: usize,
    /// The jobs' working folder, which gets their logs.
    pub logs: &'a str,
    pub options: SbatchOptions,
    /// Without arrays, each task is a job.
    pub has_arrays: bool,
}

/// One call of `sbatch`.
pub struct Sbatch {
    name: String,
    tasks: usize,
    options: Vec<String>,
    script: String,
}

#[derive(Serialize)]
pub struct Queued {
    pub id: String,
    pub name: String,
    pub tasks: usize,
}

impl Submission<'_> {
    /// The calls for the first stages. Each group waits for the whole group before.
    pub fn chain(&self, stages: &[Stage]) -> Vec<Vec<Sbatch>> {
        let mut chain = Vec::new();
        let mut queued = 0;
        for stage in stages {
            queued += stage.tasks.len();
            if queued > MAX_QUEUED && !chain.is_empty() {
                let resubmit = self.command.submit(&self.options.lasting());
                chain.push(vec![self.call("uniqpos-submit", None, &resubmit)]);
                break;
            }
            chain.push(self.calls_for(stage));
        }
        for call in chain.iter_mut().take(1).flatten() {
            call.options.extend_from_slice(&self.options.start);
        }
        chain
    }

    fn calls_for(&self, stage: &Stage) -> Vec<Sbatch> {
        let ply = stage.step.subject.ply().map(|ply| format!("-ply{ply}")).unwrap_or_default();
        let name = format!("uniqpos-{}{ply}", stage.step.phase.name());
        if self.has_arrays {
            let task = format!("\"$SLURM_ARRAY_TASK_ID/{}\"", stage.tasks[0].of());
            return vec![self.call(
                &name,
                Some(&stage.tasks),
                &self.command.unit(stage.step, task),
            )];
        }
        let call = |task| self.call(&name, None, &self.command.unit(stage.step, task));
        stage.tasks.iter().map(call).collect()
    }

    fn call(&self, name: &str, array: Option<&[Task]>, command: &str) -> Sbatch {
        let mut options = vec![format!("--job-name={name}")];
        if let Some(tasks) = array {
            let runs = tasks.chunk_by(|one, next| one.index() + 1 == next.index());
            let ranges: Vec<String> = runs
                .map(|run| format!("{}-{}", run[0].index(), run[run.len() - 1].index()))
                .collect();
            options.push(format!("--array={}{}", ranges.join(","), self.options.throttle));
        }
        if !self.options.sets_memory {
            options.push(format!("--mem={}M", self.memory.div_ceil(1 << 20)));
        }
        options.push(format!("--cpus-per-task={}", self.threads));
        options.push(format!("--chdir={}", self.logs));
        options.push(
            if array.is_some() { "--output=%x-%A_%a.log" } else { "--output=%x-%j.log" }.into(),
        );
        // After a failure the jobs behind it go, and submitting again plans them afresh.
        options.push("--kill-on-invalid-dep=yes".into());
        options.extend_from_slice(&self.options.words);
        let tasks = array.map_or(1, <[Task]>::len);
        Sbatch { name: name.into(), tasks, options, script: format!("#!/bin/sh\nexec {command}\n") }
    }
}

/// Submits a chain, and adds each job to `queued` as Slurm takes it.
pub fn submit(chain: &[Vec<Sbatch>], queued: &mut Vec<Queued>) -> Result<()> {
    let mut after = String::new();
    for group in chain {
        let mut ids = String::new();
        for call in group {
            let id = call.run(&after)?;
            ids += &format!(":{id}");
            queued.push(Queued { id, name: call.name.clone(), tasks: call.tasks });
        }
        after = ids;
    }
    Ok(())
}

impl Sbatch {
    /// `after` has a colon before each job to wait for. Returns the new job's id.
    fn run(&self, after: &str) -> Result<String> {
        let failed = |cause: &dyn Display| {
            Error::new(ErrorKind::Io, format!("sbatch failed for {}: {cause}", self.name))
        };
        let mut command = Command::new("sbatch");
        command.arg("--parsable").args(&self.options);
        if !after.is_empty() {
            command.arg(format!("--dependency=afterok{after}"));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .map_err(|cause| failed(&format!("{cause}; without Slurm, use `cluster plan`")))?;
        if let Some(mut input) = child.stdin.take() {
            // If sbatch stops reading, its own message says why.
            let _ = input.write_all(self.script.as_bytes());
        }
        let output = child.wait_with_output().map_err(|cause| failed(&cause))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let id = text.lines().last().and_then(|line| line.trim().split(';').next());
        let id = id.filter(|id| output.status.success() && id.parse::<u64>().is_ok());
        id.map(str::to_owned).ok_or_else(|| failed(&String::from_utf8_lossy(&output.stderr).trim()))
    }
}

/// A shell script that does what submitting does.
pub fn script(chain: &[Vec<Sbatch>], logs: &str) -> String {
    let mut text = format!("#!/bin/sh\nset -eu\nmkdir -p {}\njobs=\n", quote(logs));
    for (index, group) in chain.iter().enumerate() {
        text += "\nafter=$jobs\njobs=\n";
        let after = if index > 0 { " --dependency=afterok\"$after\"" } else { "" };
        for call in group {
            let options: Vec<String> = call.options.iter().map(|option| quote(option)).collect();
            text +=
                &format!("job=$(sbatch --parsable {}{after} <<'END_OF_JOB'\n", options.join(" "));
            text += &call.script;
            text += "END_OF_JOB\n)\njobs=$jobs:${job%%;*}\n";
        }
    }
    text
}

/// The most tasks that the site allows in an array, if `scontrol` tells. 0 means no arrays.
pub fn largest_array(options: &SbatchOptions) -> Option<u32> {
    let mut command = Command::new("scontrol");
    if let Some(clusters) = &options.clusters {
        command.arg(format!("--clusters={clusters}"));
    }
    let output = command.args(["show", "config"]).stderr(Stdio::null()).output().ok()?;
    largest_array_in(&String::from_utf8_lossy(&output.stdout))
}

fn largest_array_in(config: &str) -> Option<u32> {
    let after = |key: &str| {
        let rest = config.split_once(key)?.1.trim_start_matches([' ', '\t', '=']);
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok()
    };
    ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(after).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_the_sites_limits_count() {
        assert_eq!(largest_array_in("MaxArraySize            = 1001\n"), Some(1001));
        assert_eq!(
            largest_array_in("MaxArraySize = 1001\nSchedulerParameters = a,max_array_tasks=50,b"),
            Some(50)
        );
        assert_eq!(largest_array_in(""), None);
    }

    #[test]
    fn options_that_clash_with_ours_are_taken_up() {
        let given = ["-Q -a 0-9%4 -Mfar --mem-per-cpu=2G --time '1:00'".to_owned()];
        let options = SbatchOptions::parse(&given).unwrap();
        assert_eq!(options.words, ["--clusters=far", "--mem-per-cpu=2G", "--time", "1:00"]);
        assert_eq!(options.throttle, "%4");
        assert!(options.sets_memory);
        assert!(SbatchOptions::parse(&["--array=0-9".to_owned()]).is_err());
    }
}
