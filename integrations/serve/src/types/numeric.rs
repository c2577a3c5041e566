//! The binary format of `numeric`: groups of four decimal digits, aligned at the point.

use bytes::{Buf, BufMut, BytesMut};

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
/// Far more groups on either side of the point than a decimal holds, so that more need not be spelt.
const MAX_GROUPS: i32 = 64;

/// Writes a number that is spelt like `-12.50`.
pub(super) fn write(text: &str, out: &mut BytesMut) {
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let [before, after] = [whole, fraction].map(|part| part.len().next_multiple_of(4));
    let digits = format!("{whole:0>before$}{fraction:0<after$}");
    let group = |digits: &[u8]| {
        digits
            .iter()
            .fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'))
    };
    let groups: Vec<i16> = digits.as_bytes().chunks(4).map(group).collect();
    let start = groups.iter().position(|group| *group != 0).unwrap_or(0);
    let end = groups
        .iter()
        .rposition(|group| *group != 0)
        .map_or(0, |last| last + 1);
    out.put_i16((end - start) as i16);
    out.put_i16(if end == 0 {
        0
    } else {
        (before / 4) as i16 - 1 - start as i16
    });
    out.put_u16(if unsigned.len() < text.len() {
        NEGATIVE
    } else {
        POSITIVE
    });
    out.put_i16(fraction.len() as i16);
    groups[start..end]
        .iter()
        .for_each(|group| out.put_i16(*group));
}

/// The number's spelling. That of NaN, of an infinity or of a vast number is one that no decimal has.
pub(super) fn read(mut bytes: &[u8]) -> Option<String> {
    let (count, weight) = (
        bytes.try_get_u16().ok()?,
        i32::from(bytes.try_get_i16().ok()?),
    );
    let (sign, scale) = (
        bytes.try_get_u16().ok()?,
        usize::from(bytes.try_get_u16().ok()?),
    );
    let groups: Vec<_> = bytes
        .chunks_exact(2)
        .map(|mut group| group.get_u16())
        .collect();
    if bytes.len() != 2 * usize::from(count) || groups.iter().any(|group| *group > 9999) {
        return None;
    }
    let sign = match sign {
        POSITIVE => "",
        NEGATIVE => "-",
        _ => return Some("NaN".into()),
    };
    if !groups.is_empty() && weight.abs() > MAX_GROUPS {
        return Some(format!("{sign}1e{}", 4 * weight));
    }
    let group = |power: i32| {
        let found = usize::try_from(weight - power)
            .ok()
            .and_then(|at| groups.get(at));
        format!("{:04}", found.unwrap_or(&0))
    };
    let whole: String = (0..=weight.clamp(0, MAX_GROUPS)).rev().map(group).collect();
    let places = scale.div_ceil(4).min(2 * MAX_GROUPS as usize) as i32;
    let mut fraction: String = (1..=places).map(|place| group(-place)).collect();
    fraction.truncate(scale);
    let (whole, point) = (
        whole.trim_start_matches('0'),
        if scale > 0 { "." } else { "" },
    );
    Some(format!("{sign}{whole:0>1}{point}{fraction}"))
}
