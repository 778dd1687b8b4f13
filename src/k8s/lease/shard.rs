//! Which objects one process works on.

use std::num::NonZeroU16;

/// One of `count` parts of all objects, which are dealt out by name as provider-ansible deals them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Shard {
    pub index: u16,
    pub count: NonZeroU16,
}

impl Shard {
    pub fn has(self, name: &str) -> bool {
        // FNV-1a, which must never change: two releases share the work during an upgrade.
        let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        hash % u32::from(self.count.get()) == u32::from(self.index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_in_exactly_the_shard_that_its_fnv_hash_gives() {
        let count = NonZeroU16::new(7).unwrap();
        for (name, hash) in [("a", 0xe40c_292c_u32), ("foobar", 0xbf9c_f968)] {
            let shards: Vec<_> = (0..7).filter(|&index| Shard { index, count }.has(name)).map(u32::from).collect();
            assert_eq!(shards, [hash % 7]);
        }
    }
}
