//! The bitwise operators on integers.

use super::{Body, Computed, int, overloaded};
use crate::scalar::DataType::{self, BigInt, Integer, SmallInt};
use crate::scalar::Function;

const ONE: &[&[DataType]] = &[&[SmallInt; 2], &[Integer; 2], &[BigInt; 2]];
const TWO: &[&[DataType]] = &[&[SmallInt; 3], &[Integer; 3], &[BigInt; 3]];
const SHIFTS: &[&[DataType]] = &[&[Integer; 3], &[BigInt, Integer, BigInt]];

pub(super) fn all() -> [Function; 6] {
    let total = |name, forms, body: Body| overloaded(name, forms, body).never_failing();
    [
        total("bitwise_and", TWO, |args, _| {
            Ok((int(args, 0)? & int(args, 1)?).into())
        }),
        total("bitwise_or", TWO, |args, _| {
            Ok((int(args, 0)? | int(args, 1)?).into())
        }),
        total("bitwise_xor", TWO, |args, _| {
            Ok((int(args, 0)? ^ int(args, 1)?).into())
        }),
        total("bitwise_not", ONE, |args, _| Ok((!int(args, 0)?).into())),
        total("shift_left", SHIFTS, |args, result| {
            shift(args, result, i32::wrapping_shl, i64::wrapping_shl)
        }),
        total("shift_right", SHIFTS, |args, result| {
            shift(args, result, i32::wrapping_shr, i64::wrapping_shr)
        }),
    ]
}

/// The count wraps at the type's width, and bits that are shifted out are lost.
fn shift(
    args: &[crate::scalar::Value],
    result: DataType,
    narrow: fn(i32, u32) -> i32,
    wide: fn(i64, u32) -> i64,
) -> Computed {
    let (value, count) = (int(args, 0)?, int(args, 1)? as u32);
    Ok(if result == BigInt {
        wide(value, count).into()
    } else {
        narrow(value as i32, count).into()
    })
}
