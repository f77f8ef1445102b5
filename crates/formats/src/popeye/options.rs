//! Popeye's `Option` command.

use std::time::Duration;

use base::error::Result;
use base::message::Message;
use base::sort::cold_sort;
use chess::Square;

use super::language::Keywords;
use super::words::Words;

/// What the options of a problem come to.
#[derive(Clone, Default)]
pub struct ProblemOptions {
    pub wants_variations: bool,
    pub wants_tries: bool,
    pub white_begins: bool,
    /// The diagram is the position after the key.
    pub is_after_key: bool,
    /// The problem is solved with the colours' parts exchanged: as well, or instead.
    pub is_duplex: bool,
    pub is_half_duplex: bool,
    /// The kings and rooks that have moved.
    pub no_castling: Vec<Square>,
    /// The square that a pawn has just skipped.
    pub passant: Option<Square>,
    pub time: Option<Duration>,
    pub most_solutions: Option<u32>,
    pub stops_if_short: bool,
    pub warnings: Vec<Message>,
}

#[derive(Clone, Copy)]
enum OptionKind {
    Variations,
    Tries,
    WhiteToPlay,
    PostKeyPlay,
    Duplex,
    HalfDuplex,
    NoCastling,
    EnPassant,
    MaxTime,
    MaxSolutions,
    StopOnShortSolutions,
    /// It changes only what Popeye prints, or how quick it is.
    Harmless,
    /// It makes Popeye leave out some of the play.
    Shortcut,
    /// It changes the rules, or the task.
    Unorthodox,
}

const OPTIONS: &Keywords<OptionKind> = &[
    (["variations", "varianten", "variantes"], OptionKind::Variations),
    (["setplay", "satzspiel", "apparent"], OptionKind::Variations),
    (["try", "verfuehrung", "essais"], OptionKind::Tries),
    (["defence", "widerlegung", "defense"], OptionKind::Tries),
    (["whitetoplay", "weissbeginnt", "apparentseul"], OptionKind::WhiteToPlay),
    (["postkeyplay", "nachschluessel", "aprescle"], OptionKind::PostKeyPlay),
    (["duplex", "duplex", "duplex"], OptionKind::Duplex),
    (["halfduplex", "halbduplex", "demiduplex"], OptionKind::HalfDuplex),
    (["nocastling", "keinerochade", "sansroquer"], OptionKind::NoCastling),
    (["enpassant", "enpassant", "enpassant"], OptionKind::EnPassant),
    (["maxtime", "maxzeit", "maxtemps"], OptionKind::MaxTime),
    (["movenumbers", "zugnummern", "trace"], OptionKind::Harmless),
    (["noboard", "ohnebrett", "sansechiquier"], OptionKind::Harmless),
    (["nothreat", "ohnedrohung", "sansmenace"], OptionKind::Harmless),
    (["noshortvariations", "ohnekurzvarianten", "sansvariantescourtes"], OptionKind::Harmless),
    (["intelligent", "intelligent", "intelligent"], OptionKind::Harmless),
    (["beep", "pieps", "bip"], OptionKind::Harmless),
    (["suppressgrid", "ohnegitter", "sansgrille"], OptionKind::Harmless),
    (["writegrid", "zeichnegitter", "ajoutegrille"], OptionKind::Harmless),
    (["matesin1", "mattsin1", "matsen1"], OptionKind::Harmless),
    (
        ["trivialtriesavoid", "trivialefehlversucheunterdruecken", "trivialessaisupprimer"],
        OptionKind::Harmless,
    ),
    (["keepmatingpiece", "haltemattsetzendenstein", "retienspiecematante"], OptionKind::Shortcut),
    (["threat", "drohung", "menace"], OptionKind::Shortcut),
    (["maxflightsquares", "maxfluchtfelder", "maxcasesfuites"], OptionKind::Shortcut),
    (["maxsolutions", "maxloesungen", "maxsolutions"], OptionKind::MaxSolutions),
    (["nontrivial", "nichttrivial", "nontrivial"], OptionKind::Shortcut),
    (["startmovenumber", "startzugnummer", "enroute"], OptionKind::Shortcut),
    (["uptomovenumber", "biszugnummer", "jusquaucoup"], OptionKind::Shortcut),
    (
        ["stoponshortsolutions", "stopnachkurzloesungen", "finapressolutionscourtes"],
        OptionKind::StopOnShortSolutions,
    ),
    (["nowk", "ohnewk", "sansrb"], OptionKind::Unorthodox),
    (["nobk", "ohnesk", "sansrn"], OptionKind::Unorthodox),
    (["nullmoves", "nullzuege", "coupsvides"], OptionKind::Unorthodox),
    (["quodlibet", "quodlibet", "quodlibet"], OptionKind::Unorthodox),
    (
        [
            "castlingmutuallyexclusive",
            "rochadengegenseitigausschliessend",
            "roquesmutuellementexclusifs",
        ],
        OptionKind::Unorthodox,
    ),
    (["search", "suchen", "search"], OptionKind::Unorthodox),
    (["multisolutions", "mehrereloesungen", "multisolutions"], OptionKind::Unorthodox),
    (["nosymmetry", "keinesymmetrie", "nonsymetrique"], OptionKind::Unorthodox),
    (["goalisend", "zielistende", "butestfin"], OptionKind::Unorthodox),
];
const MAX_WARNINGS: usize = 16;

impl ProblemOptions {
    /// Reads options, for as long as they come.
    pub fn read(&mut self, words: &mut Words) -> Result<()> {
        let number = |word: &str| word.parse::<u32>().ok();
        while let Some(kind) = words.peek_keyword(OPTIONS) {
            let name = words.take().unwrap_or_default();
            match kind {
                OptionKind::Variations => self.wants_variations = true,
                OptionKind::Tries => self.wants_tries = true,
                OptionKind::WhiteToPlay => self.white_begins = true,
                OptionKind::PostKeyPlay => self.is_after_key = true,
                OptionKind::Duplex => self.is_duplex = true,
                OptionKind::HalfDuplex => self.is_half_duplex = true,
                OptionKind::NoCastling => {
                    self.no_castling.extend(words.squares()?);
                    cold_sort(&mut self.no_castling, Clone::clone);
                    self.no_castling.dedup();
                }
                // The square that is skipped, alone or between the pawn's own two.
                OptionKind::EnPassant => {
                    self.passant = words.squares().map(|it| Some(it[it.len() / 2]))?
                }
                OptionKind::MaxTime => {
                    self.time = Some(Duration::from_secs(words.expect("seconds", number)?.into()));
                }
                OptionKind::MaxSolutions => {
                    let positive = |word: &str| number(word).filter(|&most| most > 0);
                    self.most_solutions = Some(words.expect("a number of solutions", positive)?);
                }
                OptionKind::StopOnShortSolutions => self.stops_if_short = true,
                OptionKind::Shortcut if self.warnings.len() < MAX_WARNINGS => {
                    let cause = format!("the option {name} is left out, and all play is searched");
                    self.warnings.push(words.locate(cause));
                }
                OptionKind::Harmless | OptionKind::Shortcut => {}
                OptionKind::Unorthodox => {
                    return Err(words.error(format!("the option {name} is not supported")));
                }
            }
            while words.take_if(number).is_some() {}
        }
        Ok(())
    }
}
