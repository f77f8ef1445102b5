//! Popeye's input language, for orthodox chess.

mod board;
mod language;
mod options;
mod words;

use std::path::Path;

pub use options::ProblemOptions;

use base::error::{Error, Result};
use base::message::excerpt;

use self::board::{Board, MIRRORS, ROTATIONS};
use self::language::{Keywords, Language, abbreviated};
use self::words::Words;
use super::Lines;

/// Of a title, its author and its origin together.
const MAX_TITLES: usize = 8;
const INITIAL_ARRAY: &str = "rsbqkbsr/pppppppp/32/PPPPPPPP/RSBQKBSR";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Command {
    Begin,
    End,
    Title,
    /// The rest of its line has no bearing on the problem.
    Remark,
    Pieces,
    Forsyth,
    InitialArray,
    Stipulation,
    StructuredStipulation,
    Condition,
    Option,
    Twin,
    ZeroPosition,
}

const COMMANDS: &Keywords<Command> = &[
    (["beginproblem", "anfangproblem", "debutprobleme"], Command::Begin),
    (["nextproblem", "weiteresproblem", "asuivre"], Command::End),
    (["endproblem", "endeproblem", "finprobleme"], Command::End),
    (["title", "titel", "titre"], Command::Title),
    (["author", "autor", "auteur"], Command::Title),
    (["origin", "quelle", "source"], Command::Title),
    (["award", "auszeichnung", "prix"], Command::Remark),
    (["remark", "bemerkung", "remarque"], Command::Remark),
    (["protocol", "protokoll", "protocol"], Command::Remark),
    (["latex", "latex", "latex"], Command::Remark),
    (["latexpieces", "latexsteine", "pieceslatex"], Command::Remark),
    (
        ["initialgamearray", "partieanfangsstellung", "positioninitialepartie"],
        Command::InitialArray,
    ),
    (["pieces", "steine", "pieces"], Command::Pieces),
    (["forsyth", "forsyth", "forsyth"], Command::Forsyth),
    (["stipulation", "forderung", "enonce"], Command::Stipulation),
    (["sstipulation", "sforderung", "senonce"], Command::StructuredStipulation),
    (["condition", "bedingung", "condition"], Command::Condition),
    (["option", "option", "option"], Command::Option),
    (["twin", "zwilling", "jumeau"], Command::Twin),
    (["zeroposition", "nullstellung", "zeroposition"], Command::ZeroPosition),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Continued,
    Move,
    Exchange,
    Remove,
    Add,
    Substitute,
    Rotate,
    Mirror,
    Shift,
    PolishType,
    Stipulation,
    Condition,
}

const CHANGES: &Keywords<Change> = &[
    (["continued", "ferner", "enplus"], Change::Continued),
    (["move", "versetze", "deplacement"], Change::Move),
    (["exchange", "tausche", "echange"], Change::Exchange),
    (["remove", "entferne", "ote"], Change::Remove),
    (["add", "hinzufuegen", "ajoute"], Change::Add),
    (["substitute", "ersetze", "remplace"], Change::Substitute),
    (["rotate", "drehung", "rotation"], Change::Rotate),
    (["mirror", "spiegelung", "miroir"], Change::Mirror),
    (["shift", "verschiebung", "translation"], Change::Shift),
    (["polishtype", "farbwechsel", "couleurechange"], Change::PolishType),
    (["stipulation", "forderung", "enonce"], Change::Stipulation),
    (["condition", "bedingung", "condition"], Change::Condition),
];

/// The language in which a word begins a file.
fn language_begun_by(word: &str) -> Option<Language> {
    let begins = |language: &Language| language.keyword(word, COMMANDS) == Some(Command::Begin);
    Language::ALL.into_iter().find(begins)
}

/// Whether a file that starts so is meant for Popeye.
pub fn starts_file(head: &str) -> bool {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
    let mut first_words =
        head.lines().filter_map(|line| line.split(is_gap).find(|it| it.len() > 2));
    first_words.any(|word| {
        language_begun_by(word).is_some() || Language::English.keyword(word, COMMANDS).is_some()
    })
}

/// One problem, or one twin of it.
#[derive(Clone)]
pub struct PopeyeProblem {
    pub line: u64,
    titles: Vec<String>,
    /// Which twin, from 0, if the problem has any.
    twin: Option<u32>,
    board: Board,
    pub stipulation: Option<String>,
    pub options: ProblemOptions,
}

impl PopeyeProblem {
    pub fn placement(&self) -> String {
        self.board.placement()
    }

    /// Its title, author and origin, and a twin's letter.
    pub fn title(&self) -> String {
        let twin = self.twin.map(|twin| match char::from_digit(twin.saturating_add(10), 36) {
            Some(letter) => format!(" {letter})"),
            None => format!(" {})", twin + 1),
        });
        (self.titles.join(", ") + &twin.unwrap_or_default()).trim().into()
    }
}

/// A problem whose twins are being read. Each part is an error if it could not be read.
struct Family {
    diagram: Result<PopeyeProblem>,
    latest: Result<PopeyeProblem>,
    twins: u32,
}

/// Gives each problem, or the error that costs it. The outer error ends the file.
pub struct PopeyeReader {
    words: Words,
    family: Option<Family>,
}

impl PopeyeReader {
    pub fn new(file: &Path, lines: Lines) -> PopeyeReader {
        PopeyeReader { words: Words::new(file, lines), family: None }
    }

    /// After an error, passes over the rest of the diagram or twin.
    fn or_skip(&mut self, problem: Result<PopeyeProblem>) -> Result<PopeyeProblem> {
        while problem.is_err() && !self.is_at_boundary() {
            let command = self.words.peek_keyword(COMMANDS);
            self.words.take();
            if matches!(command, Some(Command::Title | Command::Remark)) {
                self.words.text();
            }
        }
        problem
    }

    fn is_at_boundary(&mut self) -> bool {
        let next = self.words.peek_keyword(COMMANDS);
        matches!(next, Some(Command::End | Command::Twin | Command::ZeroPosition))
            || self.words.peek().is_none()
    }

    fn read_commands(&mut self, mut problem: PopeyeProblem) -> Result<PopeyeProblem> {
        while !self.is_at_boundary() {
            let words = &mut self.words;
            let word = words.take().unwrap_or_default();
            if word.len() > 2 {
                words.language = language_begun_by(&word).unwrap_or(words.language);
            }
            match words.language.keyword(&word, COMMANDS) {
                Some(Command::Title) if problem.titles.len() < MAX_TITLES => {
                    problem.titles.push(words.text())
                }
                Some(Command::Title | Command::Remark) => drop(words.text()),
                Some(Command::Pieces) => problem.board.read_pieces(words, false)?,
                Some(Command::Forsyth) => {
                    let placement = words.take().unwrap_or_default();
                    let added = problem.board.add_forsyth(&placement, words.language);
                    added.map_err(|cause| words.error(cause))?;
                }
                Some(Command::InitialArray) => {
                    let added = problem.board.add_forsyth(INITIAL_ARRAY, Language::English);
                    added.map_err(|cause| words.error(cause))?;
                }
                Some(Command::Stipulation) => problem.stipulation = Some(read_stipulation(words)),
                Some(Command::StructuredStipulation) => {
                    return Err(words.error("SStipulation is not supported; use Stipulation"));
                }
                Some(Command::Condition) => return Err(refuse_condition(words)),
                Some(Command::Option) => problem.options.read(words)?,
                Some(_) => {}
                None => {
                    return Err(words.error(format!(
                        "\"{}\" is no keyword of orthodox chess in the language of BeginProblem, or is cut too short",
                        excerpt(&word)
                    )));
                }
            }
        }
        Ok(problem)
    }

    fn read_twin(&mut self, family: &Family) -> Result<PopeyeProblem> {
        let words = &mut self.words;
        let is_continued = words.peek_keyword(CHANGES) == Some(Change::Continued);
        if is_continued {
            words.take();
        }
        let base = if is_continued { &family.latest } else { &family.diagram };
        let mut twin =
            base.clone().map_err(|_| words.error("this twin rests on what could not be read"))?;
        twin.line = words.line;
        twin.twin = Some(family.twins);
        while let Some(change) = words.take_keyword(CHANGES) {
            match change {
                Change::Stipulation => twin.stipulation = Some(read_stipulation(words)),
                Change::Condition => return Err(refuse_condition(words)),
                _ => change_board(&mut twin.board, change, words)?
                    .map_err(|cause| words.error(cause))?,
            }
        }
        self.read_commands(twin)
    }

    fn next_problem(&mut self) -> Option<Result<PopeyeProblem>> {
        loop {
            self.words.peek()?;
            let next = self.words.peek_keyword(COMMANDS);
            if next == Some(Command::End) {
                self.words.take();
                self.family = None;
            } else if let Some(mut family) = self.family.take() {
                self.words.take();
                let twin = self.read_twin(&family);
                family.latest = self.or_skip(twin);
                family.twins = family.twins.saturating_add(1);
                return Some(self.family.insert(family).latest.clone());
            } else if let Some(diagram) = self.begin_family() {
                return Some(diagram);
            }
        }
    }

    /// Returns the diagram, unless it is not to be solved.
    fn begin_family(&mut self) -> Option<Result<PopeyeProblem>> {
        let blank = PopeyeProblem {
            line: self.words.line,
            titles: Vec::new(),
            twin: None,
            board: Board::EMPTY,
            stipulation: None,
            options: ProblemOptions::default(),
        };
        let diagram = self.read_commands(blank);
        let mut diagram = self.or_skip(diagram);
        let next = self.words.peek_keyword(COMMANDS);
        let mut is_solved = next != Some(Command::ZeroPosition) || diagram.is_err();
        if let Ok(problem) = &mut diagram {
            problem.twin = (next == Some(Command::Twin)).then_some(0);
            // Remarks may stand between problems, and after the last.
            is_solved &= problem.stipulation.is_some() || problem.board.men().next().is_some();
        }
        self.family = Some(Family {
            diagram: diagram.clone(),
            latest: diagram.clone(),
            twins: is_solved.into(),
        });
        is_solved.then_some(diagram)
    }
}

impl Iterator for PopeyeReader {
    type Item = Result<Result<PopeyeProblem>>;

    fn next(&mut self) -> Option<Self::Item> {
        let problem = self.next_problem();
        self.words.failure.take().map(Err).or(problem.map(Ok))
    }
}

/// The length may stand apart, as in `h# 2`.
fn read_stipulation(words: &mut Words) -> String {
    let is_length = |word: &str| word.parse::<f64>().is_ok().then(|| word.to_owned());
    words.take().unwrap_or_default() + &words.take_if(is_length).unwrap_or_default()
}

fn refuse_condition(words: &mut Words) -> Error {
    let name = excerpt(&words.take().unwrap_or_default());
    words.error(format!("the fairy condition {name} is not orthodox chess"))
}

/// The inner error is a change that cannot be made.
fn change_board(
    board: &mut Board,
    change: Change,
    words: &mut Words,
) -> Result<Result<(), String>> {
    Ok(match change {
        Change::Move => {
            let [from, to] = [words.square()?, words.square()?];
            board.remove(from).map(|piece| board.put(to, piece))
        }
        Change::Exchange => {
            let [one, other] = [words.square()?, words.square()?];
            board.exchange(one, other)
        }
        Change::Remove => {
            words.squares()?.into_iter().try_for_each(|square| board.remove(square).map(drop))
        }
        Change::Add => Ok(board.read_pieces(words, true)?),
        Change::Substitute => {
            let language = words.language;
            let [old, new] = [(); 2].map(|()| language.role(&words.take().unwrap_or_default()));
            old.and_then(|old| new.map(|new| board.substitute(old, new)))
        }
        Change::Rotate => board.transform(
            words.expect("90, 180 or 270", |it| abbreviated(it, ROTATIONS.into_iter()))?,
        ),
        Change::Mirror => board.transform(
            words.expect("a mirror such as a1<-->h1", |it| abbreviated(it, MIRRORS.into_iter()))?,
        ),
        Change::Shift => {
            let [from, to] = [words.square()?, words.square()?];
            let files = to.file() as i8 - from.file() as i8;
            let ranks = to.rank() as i8 - from.rank() as i8;
            board.transform(|file, rank| (file + files, rank + ranks))
        }
        Change::PolishType => {
            board.men().for_each(|man| man.color = !man.color);
            Ok(())
        }
        Change::Continued | Change::Stipulation | Change::Condition => {
            Err("Continued must come right after Twin".into())
        }
    })
}
