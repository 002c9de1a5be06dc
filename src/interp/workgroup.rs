//! The place of an invocation in a dispatch, and the built-in inputs that tell it.

use spirv::BuiltIn;

/// One workgroup of a dispatch.
#[derive(Clone, Copy, Debug)]
pub(super) struct Workgroup {
    pub id: [u32; 3],
    /// The number of workgroups.
    pub count: [u32; 3],
    /// Its product fits a `u32`.
    pub size: [u32; 3],
    pub subgroup_size: u32,
}

/// Whether [`Workgroup::built_in`] gives this one.
pub(super) fn knows(built_in: BuiltIn) -> bool {
    Workgroup { id: [0; 3], count: [1; 3], size: [1; 3], subgroup_size: 1 }.built_in(built_in, 0).is_some()
}

/// The coordinates of element `index` of a grid, in which x runs fastest.
pub(super) fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

impl Workgroup {
    pub fn invocations(&self) -> u32 {
        self.size.iter().product()
    }

    /// The components of a built-in input of the invocation with this local index.
    pub fn built_in(&self, built_in: BuiltIn, index: u32) -> Option<[u64; 4]> {
        use BuiltIn::*;
        let vector = |[x, y, z]: [u32; 3]| [x, y, z, 0].map(u64::from);
        let scalar = |x| vector([x, 0, 0]);
        let (size, local) = (vector(self.size), vector(coordinates(index.into(), self.size)));
        let global_size = std::array::from_fn(|axis| vector(self.count)[axis] * size[axis]);
        let global = std::array::from_fn(|axis| vector(self.id)[axis] * size[axis] + local[axis]);
        let (lane, all) = (1_u64 << (index % self.subgroup_size), u64::MAX >> (64 - self.subgroup_size));
        let mask = |lanes: u64| [lanes & all, (lanes & all) >> 32, 0, 0];
        Some(match built_in {
            NumWorkgroups => vector(self.count),
            WorkgroupId => vector(self.id),
            WorkgroupSize | EnqueuedWorkgroupSize => size,
            LocalInvocationId => local,
            LocalInvocationIndex => scalar(index),
            GlobalInvocationId => global,
            GlobalSize => global_size,
            GlobalOffset => [0; 4],
            WorkDim => scalar(3),
            SubgroupSize | SubgroupMaxSize => scalar(self.subgroup_size),
            NumSubgroups | NumEnqueuedSubgroups => scalar(self.invocations().div_ceil(self.subgroup_size)),
            SubgroupId => scalar(index / self.subgroup_size),
            SubgroupLocalInvocationId => scalar(index % self.subgroup_size),
            SubgroupEqMask => mask(lane),
            SubgroupLtMask => mask(lane - 1),
            SubgroupLeMask => mask(lane | (lane - 1)),
            SubgroupGtMask => mask(!(lane | (lane - 1))),
            SubgroupGeMask => mask(!(lane - 1)),
            _ => return None,
        })
    }
}
