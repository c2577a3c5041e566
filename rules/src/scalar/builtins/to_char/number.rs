//! Formats of numbers. The decimal point is `.`, and the separator of thousands `,`.

use rust_decimal::{Decimal, RoundingStrategy};

use super::{Piece, pieces, unsupported};
use crate::scalar::EvalError;

/// All of PostgreSQL's, so that none is taken for plain text.
const KEYWORDS: &str = ", . 0 9 B C D EEEE FM G L MI PL PR RN S SG SP TH V";
/// How many digits of a double are shown at most, unless all are before the point.
const DOUBLE_DIGITS: usize = 15;

pub(super) fn decimal(value: Decimal, format: &str) -> Result<String, EvalError> {
    let format = Format::read(format)?;
    let places = format.fraction.len();
    let scale = u32::try_from(places).unwrap_or(u32::MAX);
    let rounded = value.round_dp_with_strategy(scale, RoundingStrategy::MidpointAwayFromZero);
    let digits = rounded.abs().to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let fraction = fraction.to_owned() + &"0".repeat(places - fraction.len());
    Ok(format.write(rounded < Decimal::ZERO, whole, &fraction))
}

pub(super) fn double(value: f64, format: &str) -> Result<String, EvalError> {
    if !value.is_finite() {
        return Err(unsupported("a number that is not finite"));
    }
    let mut format = Format::read(format)?;
    let width = format!("{:.0}", value.abs()).len();
    let places = DOUBLE_DIGITS.saturating_sub(width);
    if places < format.fraction.len() {
        if format.sign == Sign::After || format.sign == Sign::Brackets || !format.after.is_empty() {
            return Err(unsupported("text after more digits than a double has"));
        }
        if format.fraction.split_off(places).contains(&true) {
            format.fraction.fill(true);
        }
        format.has_point = places > 0 || width > format.places().count();
    }
    let digits = format!("{:.*}", format.fraction.len(), value.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    Ok(format.write(value.is_sign_negative(), whole, fraction))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Sign {
    /// A minus or a space, just before the digits.
    #[default]
    Plain,
    /// `S` before the digits.
    Before,
    /// `S` after them.
    After,
    /// `PR`
    Brackets,
    /// `MI` or `SG`, among the text.
    Placed,
}

#[derive(Default)]
struct Format<'f> {
    before: Vec<Piece<'f>>,
    /// The places before the point, with the separators and the text between them.
    whole: Vec<Piece<'f>>,
    has_point: bool,
    /// For each place after the point, whether it is a `0`.
    fraction: Vec<bool>,
    after: Vec<Piece<'f>>,
    sign: Sign,
    /// `FM`: no padding, and no zeros at the end.
    is_compact: bool,
}

fn keyword(piece: &Piece<'_>) -> &'static str {
    match piece {
        Piece::Keyword(keyword, _) => keyword,
        Piece::Text(_) => "",
    }
}

impl<'f> Format<'f> {
    fn read(text: &'f str) -> Result<Self, EvalError> {
        let mut pieces = pieces(text, KEYWORDS, &[]);
        let mut format = Self {
            is_compact: pieces
                .extract_if(.., |piece| keyword(piece) == "FM")
                .count()
                > 0,
            ..Self::default()
        };
        let is_place = |piece: &Piece<'_>| matches!(keyword(piece), "0" | "9" | "." | "D");
        let first = pieces.iter().position(is_place);
        let (first, last) = first
            .zip(pieces.iter().rposition(is_place))
            .ok_or_else(|| unsupported("a number's format without digits"))?;
        for (at, piece) in pieces.into_iter().enumerate() {
            let (is_inside, has_sign) = ((first..=last).contains(&at), format.sign != Sign::Plain);
            match keyword(&piece) {
                "S" if !has_sign && at + 1 == first => format.sign = Sign::Before,
                "S" if !has_sign && at == last + 1 => format.sign = Sign::After,
                "PR" if !has_sign && at == last + 1 => format.sign = Sign::Brackets,
                word @ ("" | "MI" | "SG") if !is_inside && (word.is_empty() || !has_sign) => {
                    if !word.is_empty() {
                        format.sign = Sign::Placed;
                    }
                    if at < first {
                        &mut format.before
                    } else {
                        &mut format.after
                    }
                    .push(piece);
                }
                "." | "D" if !format.has_point => format.has_point = true,
                digit @ ("0" | "9") if format.has_point => format.fraction.push(digit == "0"),
                "0" | "9" | "," | "G" | "" if is_inside && !format.has_point => {
                    format.whole.push(piece)
                }
                "" => return Err(unsupported("text among the digits after the point")),
                word => return Err(unsupported(&format!("the pattern {word} at this place"))),
            }
        }
        if format.sign == Sign::Before && format.whole.is_empty() {
            format.sign = Sign::After;
        }
        if format.has_point && format.fraction.is_empty() {
            return Err(unsupported("a point without digits after it"));
        }
        Ok(format)
    }

    fn write(&self, is_negative: bool, whole: &str, fraction: &str) -> String {
        let blank = if self.is_compact { "" } else { " " };
        let signed = |minus, plus| if is_negative { minus } else { plus };
        let (opening, closing) = match self.sign {
            Sign::Plain => (signed("-", blank), ""),
            Sign::Before => (signed("-", "+"), ""),
            Sign::After => ("", signed("-", "+")),
            Sign::Brackets => (signed("<", blank), signed(">", blank)),
            Sign::Placed => ("", ""),
        };
        let around = |pieces: &[Piece<'_>]| -> String {
            let spell = |piece: &Piece<'_>| match piece {
                Piece::Text(next) => next.to_string(),
                Piece::Keyword("MI", _) => signed("-", blank).to_owned(),
                Piece::Keyword(..) => signed("-", "+").to_owned(),
            };
            pieces.iter().map(spell).collect()
        };
        let digits = self.digits(whole, fraction, opening, blank);
        around(&self.before) + &digits + closing + &around(&self.after)
    }

    /// The digits before the point.
    fn places(&self) -> impl Iterator<Item = &'static str> {
        self.whole
            .iter()
            .map(keyword)
            .filter(|word| matches!(*word, "0" | "9"))
    }

    /// The places from first to last, with `sign` before the first that is not blank.
    fn digits(&self, whole: &str, fraction: &str, sign: &str, blank: &str) -> String {
        let count = self.places().count();
        let (whole, mut fraction) = match whole.len() > count {
            true => ("#".repeat(count), "#".repeat(fraction.len())),
            false => (whole.to_owned(), fraction.to_owned()),
        };
        if self.is_compact {
            let forced = self.fraction.iter().rposition(|is_zero| *is_zero);
            let needed = fraction.trim_end_matches('0').len();
            fraction.truncate(needed.max(forced.map_or(0, |last| last + 1)));
        }
        // `0.5` is written `.5`, unless the format asks for a zero.
        let shown = if whole == "0" && !fraction.is_empty() {
            ""
        } else {
            &whole
        };
        let first_zero = self.places().position(|word| word == "0").unwrap_or(count);
        let blanks = first_zero.min(count - shown.len());
        let zeros = "0".repeat(count - blanks - shown.len());
        let mut digits = zeros.chars().chain(shown.chars());
        let (mut text, mut place) = (String::new(), 0);
        for piece in &self.whole {
            match piece {
                Piece::Text(next) => text.push(*next),
                Piece::Keyword("," | "G", _) => text += if place > blanks { "," } else { blank },
                Piece::Keyword(..) => {
                    text += if place == blanks { sign } else { "" };
                    match place < blanks {
                        true => text += blank,
                        false => text.extend(digits.next()),
                    }
                    place += 1;
                }
            }
        }
        if self.has_point {
            text.extend([if blanks == count { sign } else { "" }, ".", &fraction]);
        }
        text
    }
}
