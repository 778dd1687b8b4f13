//! Cuts bytes where their content says, so that an insertion moves no cut that is far from it.

/// The pieces of `bytes`. Each is from `shortest` to three times that long, unless it is the only one.
pub(super) fn pieces(mut bytes: &[u8], shortest: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let piece;
        (piece, bytes) = bytes.split_at(first_cut(bytes, shortest));
        (!piece.is_empty()).then_some(piece)
    })
}

/// A rolling hash of the last 64 bytes, as in FastCDC.
fn first_cut(bytes: &[u8], shortest: usize) -> usize {
    if bytes.len() <= 3 * shortest {
        return bytes.len();
    }
    // A short last piece could be guessed from the name of its chunk.
    let last = (3 * shortest).min(bytes.len() - shortest);
    let (mut hash, rare) = (0_u64, u64::MAX / shortest as u64 * 2);
    let is_cut = |byte: &u8| {
        hash = (hash << 1).wrapping_add((u64::from(*byte) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        hash < rare
    };
    bytes[shortest..last].iter().position(is_cut).map_or(last, |at| shortest + at + 1)
}
