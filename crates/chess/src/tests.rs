use std::collections::BTreeSet;

use base::simd::Cpu;

use super::testing::{naive_perft, played, scattered};
use super::*;

fn oracle(position: &Position) -> Option<cozy_chess::Board> {
    cozy_chess::Board::from_fen(&position.to_string(), !position.castles_as_standard()).ok()
}

#[test]
fn moves_and_their_results_match_cozy_chess_on_every_path() {
    let mut compared = 0;
    for position in played(1, 6000).into_iter().chain(scattered(2, 6000, 16)) {
        // The oracle refuses some positions that no game reaches.
        let Some(board) = oracle(&position) else { continue };
        let mut theirs = BTreeSet::new();
        board.generate_moves(|moves| {
            for mv in moves {
                let mut next = board.clone();
                next.play(mv);
                let next: Position = format!("{next:#}").parse().unwrap();
                theirs.insert((mv.to_string(), next.to_string()));
            }
            false
        });
        let spell = |mv| (position.uci(mv, Castling::Chess960), position.apply(mv).to_string());
        let ours: BTreeSet<_> = position.raw_moves().into_iter().map(spell).collect();
        assert_eq!(ours, theirs, "{position}");
        for cpu in Cpu::available() {
            assert_eq!(cpu.scalar(|| position.count_moves()) as usize, theirs.len(), "{position}");
        }
        compared += 1;
    }
    assert!(compared > 10_000);
}

#[test]
fn records_fens_and_moves_round_trip() {
    for position in played(3, 3000).into_iter().chain(scattered(4, 3000, 16)) {
        assert_eq!(Record::from(&position).position().unwrap(), position);
        assert_eq!(position.to_string().parse::<Position>().unwrap(), position);
        for mv in position.raw_moves() {
            let uci = |castling| position.uci(mv, castling);
            for text in [position.raw_san(mv), uci(Castling::Standard), uci(Castling::Chess960)] {
                assert_eq!(position.find_raw_move(text.as_bytes()), Ok(mv), "{text} in {position}");
            }
        }
    }
}

#[test]
fn the_start_record_is_the_published_one() {
    let hex = Record::from(&Position::START).as_bytes().map(|byte| format!("{byte:02x}")).concat();
    assert_eq!(hex, "ffff00000000ffff2d844ad200000000111111113e955be3");
}

#[test]
fn a_changed_record_is_refused_or_is_another_position() {
    for position in played(5, 100) {
        for bit in 0..192 {
            let mut bytes = *Record::from(&position).as_bytes();
            bytes[bit / 8] ^= 1 << (bit % 8);
            if let Ok(other) = Record::from_bytes(bytes).position() {
                assert_eq!(Record::from(&other).as_bytes(), &bytes);
            }
        }
    }
}

#[test]
fn odd_fens_count_right() {
    use Castling::{Chess960, Standard};
    for (text, castling, warnings, one, two) in [
        ("7k/8/8/1K1pP2r/8/8/8/8 w - d6 0 1", Standard, 0, 8, 104),
        ("7k/2b5/8/3pP3/8/6K1/8/8 w - d6 0 1", Standard, 0, 9, 88),
        ("2b4k/8/8/3pP3/6K1/8/8/8 w - d6 0 1", Standard, 0, 7, 74),
        ("4k3/8/8/3P4/8/8/8/4K3 w - e6 0 1", Standard, 1, 6, 29),
        ("4k3/8/8/8/8/8/8/4K2R w KQkq - 0 1", Standard, 3, 15, 66),
        ("4k3/8/8/8/8/8/8/R3K2R w HA - 0 1", Standard, 0, 26, 112),
        ("3k4/8/8/8/8/8/8/1K4RR w K - 0 1", Chess960, 0, 23, 100),
        ("3k4/8/8/8/8/8/8/1K4RR w G - 0 1", Chess960, 0, 24, 105),
        ("4k3/8/8/8/8/8/4P3/4K3 w - -", Standard, 0, 6, 30),
        ("4k3/8/8/8/8/8/4P3/4K3 w - - hmvc 3; fmvn 9;", Standard, 0, 6, 30),
        ("\" 4k3/8/8/8/8/8/4P3/4K3 \t w  - -\"\r", Standard, 0, 6, 30),
        ("4k3/8/8/8/8/8/8/4K3 w - - 100 80", Standard, 0, 5, 25),
        ("7k/5Q2/6K1/8/8/8/8/8 b - - 0 1", Standard, 0, 0, 0),
        ("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1", Standard, 0, 218, 99),
        ("B6b/8/8/8/2K5/5k2/8/b6B b - - 0 1", Standard, 0, 6, 106),
    ] {
        let parsed = fen::parse_alone(text, castling).unwrap();
        let counts = [1, 2].map(|depth| naive_perft(&parsed.position, depth));
        assert_eq!((parsed.warnings.len(), counts), (warnings, [one, two]), "{text}");
    }
}

#[test]
fn an_impossible_capture_is_no_part_of_the_position() {
    let with = "7k/8/8/1K1pP2r/8/8/8/8 w - d6".parse::<Position>().unwrap();
    assert_eq!(with, "7k/8/8/1K1pP2r/8/8/8/8 w - -".parse().unwrap());
}

#[test]
fn chess960_rights_in_standard_chess_come_with_that_remedy() {
    let error = fen::parse("3k4/8/8/8/8/8/8/1K4RR w K -", Castling::Standard).unwrap_err();
    assert_eq!(error.message().remedy(), Some(base::message::Remedy::Chess960));
}

#[test]
fn bad_fens_name_their_cause() {
    for (text, cause) in [
        ("4k3/8/8/8/8/8/8/4RK2 w - -", "waiting side is in check"),
        ("8/8/8/8/8/8/8/4K3 w - -", "Black has no king"),
        ("4k3/8/8/8/8/8/8/3KK3 w - -", "White has 2 kings"),
        ("4k3/8/8/8/8/P7/PPPPPPPP/RNBQKBNR w - -", "17 men"),
        ("P3k3/8/8/8/8/8/8/4K3 w - -", "pawn on a back rank"),
        ("4k3/7/8/8/8/8/8/4K3 w - -", "rank 7 is too short"),
        ("4k3/8p/8/8/8/8/8/4K3 w - -", "rank 7 is too long"),
        ("4k3/8/8/8/8/8/4K3 w - -", "7 ranks"),
        ("4k3/8/8/8/8/8/8/4K3 w - e3", "wrong rank"),
        ("4k3/8/8/8/8/8/8/4K3 x - -", "side to move"),
        ("4k3/8/8/8/8/8/8/4K2R w", "castling field is missing"),
        ("4k3/8/8/8/8/8/8/4K3 w - - 0 1 moves e1e2", "moves separately"),
        ("3k4/8/8/8/8/8/8/1K4RR w GH -", "two castling rights"),
    ] {
        let message = text.parse::<Position>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn moves_are_read_as_people_write_them() {
    let pinned = Position::START.after("1.d4 e6 2.e4 Bb4+ 3.Nc3 d5").unwrap();
    for text in ["Ne2", "Nge2", "g1e2", "Ng1-e2!?"] {
        assert_eq!(pinned.after(text).unwrap(), pinned.after("g1e2").unwrap());
    }
    let free = Position::START.after("e4 e6 Nc3 d5").unwrap();
    assert!(free.after("Ne2").unwrap_err().to_string().contains("ambiguous"));
    assert!(free.after("d5").unwrap_err().to_string().contains("illegal"));
    let passant = Position::START.after("e4 a6 e5 d5").unwrap();
    assert_eq!(passant.after("exd6ep").unwrap(), passant.after("exd6 e.p.").unwrap());
}

#[test]
fn a_move_is_played_exactly_where_it_is_legal() {
    let mut rng = fastrand::Rng::with_seed(24);
    let root: Position =
        "r3k2r/1Ppp1pb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/P1PBBPpP/R3K2R w KQkq -".parse().unwrap();
    let mut met = std::collections::HashSet::new();
    for _ in 0..20 {
        let mut position = root;
        while let Some(next) = rng.choice(position.legal_moves()).filter(|_| rng.u8(..40) > 0) {
            let legal = position.legal_moves();
            met.extend(legal.iter().copied());
            for &mv in &met {
                assert_eq!(position.play(mv).is_ok(), legal.contains(&mv), "{mv} in {position}");
            }
            position = position.play(next).unwrap();
        }
    }
}
