use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_uniqpos");
pub const KINGS: &str = "--fen '4k3/8/8/8/8/8/8/4K3 w - -'";
pub const KIWIPETE: &str =
    "--fen 'r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -'";
pub const START_DIGESTS: [&str; 7] = [
    "26daf36ab5eae956",
    "2ab6065d27abd3a3",
    "12219545c30dff9b",
    "13ac0d3882b5f5e5",
    "99e8daebe479dfb0",
    "bd642ef6f9e3fce5",
    "fc37f685e6297b31",
];

/// A working folder, in which the default store is `uniqpos-data`.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// It has the files of `tests/inputs`.
    pub fn with_inputs() -> Sandbox {
        let sandbox = Sandbox::new();
        for file in files(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs").as_ref()) {
            std::fs::copy(&file, sandbox.path("").join(file.file_name().unwrap())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Changes the body of a checksummed file and seals it again, as a machine with bad memory would.
    pub fn falsify(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut file: Value = serde_json::from_str(&self.read(name)).unwrap();
        change(&mut file["body"]);
        let version = file["version"].as_u64().unwrap();
        let checksum =
            xxhash_rust::xxh3::xxh3_64_with_seed(file["body"].to_string().as_bytes(), version);
        file["checksum"] = format!("{checksum:016x}").into();
        self.write(name, file.to_string());
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_remove("UNIQPOS_DIR").env("UNIQPOS", PROGRAM);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn shell(&self, script: &str) -> Run {
        finish(self.program("sh").args(["-c", script]), "")
    }

    pub fn run(&self, line: &str) -> Run {
        self.feed(line, "")
    }

    pub fn feed(&self, line: &str, input: &str) -> Run {
        finish(&mut self.command(line), input)
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.code, 0, "{line}: {run:?}");
        run.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, cause: &str) {
        let run = self.run(line);
        assert!(run.code == code && run.err.contains(cause), "{line}: {run:?}");
    }
}

pub fn finish(command: &mut Command, input: &str) -> Run {
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Run { code: output.status.code().unwrap_or(-1), out, err }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// The rows of a table in `data/`, without its comments and heading.
pub fn table(text: &str) -> Vec<Vec<&str>> {
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect()
}

/// A JSON number or decimal string as its digits.
pub fn digits(value: &Value) -> String {
    value.to_string().trim_matches('"').to_owned()
}

/// Every file below a folder, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    all.sort();
    all
}

/// Runs up to `phases` phases, each unit twice at once, and returns the last one's output.
pub fn run_plan(sandbox: &Sandbox, job: &str, phases: usize) -> String {
    let mut last = String::new();
    for _ in 0..phases {
        let units = sandbox.text(&format!("cluster plan --tasks 3 {job} --mem 32M"));
        for unit in units.lines() {
            let run = sandbox.shell(&format!("{unit} >/dev/null & {unit} && wait $!"));
            assert_eq!(run.code, 0, "{unit}: {run:?}");
            last = run.out;
        }
        if units.is_empty() {
            break;
        }
    }
    last
}

/// An engine whose answer to `go` is the shell text for the first pattern that its position fits.
/// It logs what it is told to `engine.log`.
pub fn write_mock_engine(sandbox: &Sandbox, answers: &[(&str, &str)]) {
    let cases: String =
        answers.iter().map(|(pattern, answer)| format!("{pattern}) {answer};;\n")).collect();
    sandbox.write(
        "engine.sh",
        format!(
            r#"while read -r line; do echo "$line" >>engine.log; case $line in
            uci) echo "id name Mock"
                for name in Hash Threads MultiPV; do echo "option name $name type spin default 1 min 1 max 64"; done
                echo uciok;;
            isready) echo readyok;; position*) position=$line;;
            go*) case $position in {cases} esac;; esac; done"#
        ),
    );
}

/// An engine that takes any legal move from us, and whose score for the side to move is that of the
/// first pattern that the position fits, or else 0. It knows no `searchmoves`.
pub fn write_scoring_engine(sandbox: &Sandbox, scores: &[(&str, i32)]) {
    let answer = |score: i32| {
        format!(
            r#"moves=$(printf '%s\ngo perft 1\n' "$position" | "$UNIQPOS" uci | sed -n 's/: 1$//p' | grep -v Nodes)
            rank=0; for move in $(echo "$moves" | head -2); do rank=$((rank + 1))
                echo "info depth 9 multipv $rank score cp {score} pv $move"; done
            echo "bestmove $(echo "$moves" | head -1)""#
        )
    };
    let answers: Vec<(&str, String)> = scores
        .iter()
        .chain(&[("*", 0)])
        .map(|&(pattern, score)| (pattern, answer(score)))
        .collect();
    write_mock_engine(
        sandbox,
        &Vec::from_iter(answers.iter().map(|(it, text)| (*it, text.as_str()))),
    );
}

/// The flag that runs that engine.
pub const MOCK: &str = "--engine 'sh engine.sh'";

/// Shell text for an engine's scores in centipawns, each with its line, best first.
pub fn search_answer(lines: &[(i32, &str)]) -> String {
    let info = |(index, (score, pv)): (usize, &(i32, &str))| {
        format!("echo info depth 9 multipv {} score cp {score} nodes 100 pv {pv}; ", index + 1)
    };
    let best = lines[0].1.split(' ').next().unwrap();
    lines.iter().enumerate().map(info).collect::<String>() + "echo bestmove " + best
}

/// Adds to a JSON number or decimal string.
pub fn nudge(value: &mut Value, change: i64) {
    let sum = digits(value).parse::<i64>().unwrap() + change;
    *value = if value.is_string() { sum.to_string().into() } else { sum.into() };
}

/// Every command, as `--help` lists them, with those of `book` and `cluster` one by one.
pub fn commands(sandbox: &Sandbox) -> Vec<String> {
    let listed = |parent: &str| -> Vec<String> {
        let help = sandbox.text(&format!("{parent} --help"));
        let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let names = lines.map_while(|line| line.split_whitespace().next());
        names
            .filter(|name| *name != "help")
            .map(|name| format!("{parent} {name}").trim().into())
            .collect()
    };
    let expand =
        |name: String| if name == "book" || name == "cluster" { listed(&name) } else { vec![name] };
    listed("").into_iter().flat_map(expand).collect()
}
