//! The library's remedies, in terms of this program's commands and flags.

use uniqpos::{Message, Remedy};

pub fn of(message: &Message) -> String {
    match message.remedy() {
        Some(remedy) => format!("{}; {}", message.text(), advice(remedy)),
        None => message.text().into(),
    }
}

fn advice(remedy: Remedy) -> String {
    let advice = match remedy {
        Remedy::MoreMemory => "raise --mem",
        Remedy::LessMemory => "lower --mem, or raise the limit of the system (ulimit -v)",
        Remedy::FewerThreads => "lower --threads",
        Remedy::MoreDisk => "make room, or raise --max-disk",
        Remedy::StoreLess => {
            "make room, raise --max-disk, or store fewer plies, as `build --count-only` does"
        }
        Remedy::OtherFolder => "use another folder, with --dir or --out",
        Remedy::BuildStore => "run `uniqpos build`, or name the store with --dir",
        Remedy::BuildPly(ply) => return format!("run `uniqpos build --ply {ply}`"),
        Remedy::SameRoots => "give the same file with --roots",
        Remedy::Repair => "run `uniqpos verify --repair`",
        Remedy::UpgradeOrRepair => {
            "upgrade uniqpos, or if the file is damaged, move it away and run `uniqpos verify --repair`"
        }
        Remedy::VerifyDeeply => "run `uniqpos verify --deep`",
        Remedy::Count { from_ply, depth, breakdown, certificate, standalone } => {
            let breakdown = if breakdown { " --breakdown" } else { "" };
            let certificate = if certificate { " --certificate FILE" } else { "" };
            let standalone = if standalone { " --standalone" } else { "" };
            return format!(
                "run `uniqpos perft --from-ply {from_ply} --depth {depth}{breakdown}{certificate}{standalone}`"
            );
        }
        Remedy::MakeAgain => "do not publish it; the command that made it will make it anew",
        Remedy::CountAfresh => "count again with --fresh",
        Remedy::Standalone => "plan the count with --standalone",
        Remedy::PhasesInOrder => "run the phases in the order that `cluster plan` gives",
        Remedy::Chess960 => "for Chess960, pass --chess960",
        Remedy::SplitExport => "use --split, or raise --mem",
        Remedy::MateLength => "add one, or pass --mate N or --stip",
        Remedy::SmallerTree => "lower --tree",
        Remedy::LongerTimeout => "if it is only slow, raise --timeout",
        Remedy::NotStrict => "without --strict this is only a warning",
        Remedy::Lenient => "mend the input, or pass --lenient to use what there is",
        Remedy::Force => "name another file, or pass --force",
        Remedy::WithWeights => "build it in another --dir, without --no-weights",
        _ => return remedy.to_string(),
    };
    advice.into()
}
