//! A short stand-in for a text. Stored names hold it, so it must never change.

/// FNV-1a, as 16 hexadecimal digits.
pub(crate) fn of(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
