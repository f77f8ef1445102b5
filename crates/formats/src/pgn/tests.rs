use chess::Position;

use super::*;

/// Each game's last position and White's half points, or why it was skipped.
fn read(text: impl AsRef<[u8]>) -> Vec<Result<(Position, u128), SkipReason>> {
    let mut splitter = Splitter::new(text.as_ref());
    let mut batch = GameBatch::default();
    let mut found = Vec::new();
    let criteria = GameFilter::default();
    let mut game = Game::default();
    while splitter.next_batch(&mut batch).unwrap() {
        for split::GameText { range, fault, .. } in &batch.games {
            if let Some(fault) = fault {
                found.push(Err(fault.reason));
                continue;
            }
            let mut parser = Parser::new(&batch.text[range.clone()], &criteria);
            while let Some(outcome) = parser.next_game(&mut game) {
                let end = || {
                    (
                        game.plies[game.plies.len() - 1].0,
                        game.result.half_points(chess::Color::White),
                    )
                };
                found.push(outcome.map(|()| end()).map_err(|skip| skip.reason));
            }
        }
    }
    found
}

fn won(moves: &str) -> Result<(Position, u128), SkipReason> {
    Ok((Position::START.after(moves).unwrap(), 2))
}

const GOOD: &str = "[Event \"x\"]\n[Result \"1-0\"]\n\n1. d4 { fine } d5 1-0\n\n";

#[test]
fn files_as_they_come_give_every_game() {
    let bom = format!("\u{feff}{}", GOOD.trim_end());
    for text in [
        bom.repeat(2),
        GOOD.replace('\n', "\r\n").repeat(2),
        GOOD.replace('\n', "\r").repeat(2),
        GOOD.replace("\n\n", "\n").repeat(2),
        GOOD.replace('\n', "\n\n").repeat(2),
        GOOD.replace('\n', " ").repeat(2),
        GOOD.replace(" \"", "\u{a0}\"").repeat(2),
        "1.d4 d5 1-0 1.d4 d5 1-0".into(),
    ] {
        assert_eq!(read(&text), [won("d4 d5"), won("d4 d5")], "{text:?}");
    }
    assert_eq!(read(b"[White \"J\xf8rgen\"]\n1.e4 1-0"), [won("e4")]);
    assert_eq!(read(format!("[Event \"a\"]\n[Result \"1-0\"]\n\n{GOOD}")), [won(""), won("d4 d5")]);
}

#[test]
fn brackets_in_tags_and_comments_start_no_game() {
    assert_eq!(
        read("[White \"A \\\"B\\\" [c5]\"]\n[Black \"A \"B\" [c5]\"]\n1.e4 1-0"),
        [won("e4")]
    );
    assert_eq!(read("[Event \"a\"]\n1.e4 {see\n[%clk 1]\n[Event \"b\"]\n} e5 1-0"), [won("e4 e5")]);
}

#[test]
fn moves_are_read_as_people_mean_them() {
    let text = "%skipped\n1.e4!? $14 a6 (1...c5 (1...e5 2.Nf3) 2.-- ) 2.e5 ; to the end {\n2...d5 3.exd6ep a5 +- 4.dxc7 a4 5.cxb8Q a3 \
                6.Nf3 axb2 7.Be2 bxa1=N 8.0-0 ½-½";
    let end = Position::START
        .after("e4 a6 e5 d5 exd6 a5 dxc7 a4 cxb8=Q a3 Nf3 axb2 Be2 bxa1=N O-O")
        .unwrap();
    assert_eq!(read(text), [Ok((end, 1))]);
    let fen = "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1";
    assert_eq!(
        read(format!("[FEN \"{fen}\"]\n1.e4 0-1")),
        [Ok((fen.parse::<Position>().unwrap().after("e4").unwrap(), 0))]
    );
}

#[test]
fn a_bad_game_costs_that_game_and_no_more() {
    for (bad, reason) in [
        ("1.e4 e6 2.Nc3 d5 3.Ne2 1-0".into(), SkipReason::AmbiguousMove),
        ("1.e5 1-0".into(), SkipReason::IllegalMove),
        ("1.e4 -- 2.d4 1-0".into(), SkipReason::NullMove),
        ("1.e4 what 1-0".into(), SkipReason::Unreadable),
        ("1.e4 { never closed 1-0".into(), SkipReason::UnclosedComment),
        ("1.e4 ( 1.d4 1-0".into(), SkipReason::BadVariation),
        (format!("1.e4 {}{} 1-0", "(".repeat(300), ")".repeat(300)), SkipReason::BadVariation),
        (format!("1.e4 {{{}}} 1-0", "x".repeat(5 << 20)), SkipReason::TooLong),
        (
            format!("[White \"{}\"]\n[Black \"b\"]\n1.e4 1-0", "x".repeat(3 << 20)),
            SkipReason::TooLong,
        ),
        ("[FEN \"8/8\"]\n1.e4 1-0".into(), SkipReason::BadFen),
        ("[Variant \"Atomic\"]\n1.e4 1-0".into(), SkipReason::OtherVariant),
        ("[Result \"0-1\"]\n1.e4 1-0".into(), SkipReason::ConflictingResult),
        ("[Result \"1-0\"] партия\n[Site \"s\"]\n1.e4 1-0".into(), SkipReason::Unreadable),
        (
            "[FEN \"4k3/8/8/8/8/8/4P3/4K3 w - -\"]\nround 2\n[Site \"s\"]\n1.e4 1-0".into(),
            SkipReason::Unreadable,
        ),
        ("1.e4 *".into(), SkipReason::NoResult),
    ] {
        let bad: String = bad;
        let found = read(format!("{GOOD}[Event \"bad\"]\n{bad}\n\n{GOOD}{GOOD}"));
        assert_eq!(found, [won("d4 d5"), Err(reason), won("d4 d5"), won("d4 d5")]);
    }
}
