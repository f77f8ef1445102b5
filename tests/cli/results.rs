//! The results that we publish in `data`, held against each other and against the program.

use crate::support::*;

const CERTIFICATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/certificates");

fn path_of(ply: &str) -> String {
    format!("{CERTIFICATES}/startpos-ply-{ply}.json.zst")
}

fn certificate_of(ply: &str) -> uniqpos::PlyCertificate {
    uniqpos::PlyCertificate::read(path_of(ply), &uniqpos::Options::default()).unwrap()
}

#[test]
fn the_certificates_agree_with_the_formations_that_another_program_has_counted() {
    let mut rows = table(include_str!("../../data/formations.tsv"));
    rows.retain(|row| ["10", "11", "12"].contains(&row[0]));
    assert_eq!(rows.len(), 5);
    for row in rows {
        let [ply, formation, unique] = row[..] else { panic!("{row:?}") };
        let counts = certificate_of(ply).counts_of(formation.parse().unwrap());
        assert_eq!(counts.unique.to_string(), unique, "{formation} at ply {ply}");
    }
}

#[test]
fn the_b_files_have_the_published_terms_and_then_those_of_ply_12() {
    let start = table(include_str!("../../data/startpos.tsv"));
    let census = table(include_str!("../../data/census.tsv"));
    let totals = certificate_of("12").totals();
    for (b_file, published, column, ours) in [
        (include_str!("../../data/b083276.txt"), &start, 1, totals.unique),
        (include_str!("../../data/b089957.txt"), &start, 3, totals.once),
        (include_str!("../../data/b019319.txt"), &start, 4, totals.diagrams),
        (include_str!("../../data/b090051.txt"), &census, 1, totals.diagrams_once),
    ] {
        let lines = published[..12].iter().map(|row| format!("{} {}\n", row[0], row[column]));
        assert_eq!(b_file, lines.collect::<String>() + &format!("12 {ours}\n"));
    }
}

#[test]
fn the_certificates_of_perft_add_up_to_the_published_counts() {
    let start = table(include_str!("../../data/startpos.tsv"));
    for row in &start[11..=13] {
        let [depth, _, published, ..] = row[..] else { panic!("{row:?}") };
        let path = format!("{CERTIFICATES}/startpos-{depth}.json");
        let certificate = uniqpos::Certificate::read(path, &uniqpos::Options::default()).unwrap();
        assert!(certificate.adds_up(), "perft({depth})");
        assert_eq!(certificate.nodes().to_string(), published);
    }
}

#[test]
fn the_recorded_recounts_of_ply_12_agree_and_hold_the_share_that_the_readme_claims() {
    let report = format!("report --format text --certificate '{}'", path_of("12"));
    let note = Sandbox::new().text(&format!("{report} --dir '{CERTIFICATES}'"));
    let (_, claim) = include_str!("../../README.md").split_once("they hold ").unwrap();
    let (share, _) = claim.split_once(' ').unwrap();
    assert!(note.contains(&format!("or {share}. All agree")), "{note}");
}

#[test]
fn the_first_command_of_the_readme_prints_what_it_shows() {
    let (_, example) = include_str!("../../README.md").split_once("$ uniqpos ").unwrap();
    let (example, _) = example.split_once("```").unwrap();
    let (command, shown) = example.split_once('\n').unwrap();
    let command = command.replace("data/certificates", &format!("'{CERTIFICATES}'"));
    assert_eq!(Sandbox::new().text(&command), shown);
}
