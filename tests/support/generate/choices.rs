//! Decisions, read off the bytes of one step.

/// The bytes of a step that are still unread. Past the end they are zero, which makes every
/// recursive choice end.
#[derive(Clone, Copy, Default)]
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        u32::from(self.byte()) % bound
    }

    /// False for a zero byte.
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }

    /// One of `items`, each as likely as its weight.
    pub fn weighted<T: Copy>(&mut self, items: &[(u32, T)]) -> T {
        let total: u32 = items.iter().map(|(weight, _)| weight).sum();
        let (roll, mut sum) = (u32::from(self.byte()) * total / 256, 0);
        let reached = items.iter().find(|(weight, _)| {
            sum += weight;
            roll < sum
        });
        reached.expect("the roll is below the total").1
    }

    /// One of `items`, most often the last.
    pub fn recent<T>(&mut self, mut items: Vec<T>) -> Option<T> {
        let last = items.len().checked_sub(1)?;
        Some(items.swap_remove(last - usize::from(self.byte().saturating_sub(96)) % (last + 1)))
    }

    /// Bits with no pattern, from two bytes.
    pub fn noise(&mut self) -> u64 {
        let seed = u64::from(u16::from_le_bytes([self.byte(), self.byte()]));
        let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(23)
    }
}
