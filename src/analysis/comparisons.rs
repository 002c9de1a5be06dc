//! What a comparison of integers says of its operands.

use spirv::Op;

bitflags::bitflags! {
    /// How one integer may lie to another.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Order: u8 {
        const BELOW = 1;
        const EQUAL = 1 << 1;
        const ABOVE = 1 << 2;
    }
}

impl Order {
    /// How the other lies to the one.
    pub fn reversed(self) -> Order {
        Order::from_bits_truncate(self.bits().reverse_bits() >> 5)
    }

    /// Whether this holds, if that is the same in all `possible` cases.
    pub fn decide(self, possible: Order) -> Option<bool> {
        (self.contains(possible) || !self.intersects(possible)).then_some(self.contains(possible))
    }
}

/// That one integer lies so to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Comparison {
    pub order: Order,
    /// `None` if the order is the same either way.
    pub is_signed: Option<bool>,
}

impl Comparison {
    /// What holds of the first operand of `op` when that gives `outcome`.
    pub fn of(op: Op, outcome: bool) -> Option<Self> {
        use Op::*;
        let order = match op {
            IEqual => Order::EQUAL,
            INotEqual => !Order::EQUAL,
            ULessThan | SLessThan => Order::BELOW,
            UGreaterThan | SGreaterThan => Order::ABOVE,
            ULessThanEqual | SLessThanEqual => !Order::ABOVE,
            UGreaterThanEqual | SGreaterThanEqual => !Order::BELOW,
            _ => return None,
        };
        let is_signed = matches!(op, SLessThan | SGreaterThan | SLessThanEqual | SGreaterThanEqual);
        Some(Comparison {
            order: if outcome { order } else { !order },
            is_signed: (!matches!(op, IEqual | INotEqual)).then_some(is_signed),
        })
    }
}
