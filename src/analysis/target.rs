//! The environment and device features that a module is judged by.

pub(crate) use crate::ir::Api;
pub use crate::ir::{TargetEnv, UnknownTargetEnv};

/// The environment to validate for, and the device features that loosen its rules.
///
/// Each field is the spirv-val flag of the same name. The default is [`TargetEnv::default`] with
/// none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The client API.
    pub target_env: TargetEnv,
    /// `VK_KHR_relaxed_block_layout`, which Vulkan 1.1 and later always have.
    pub relax_block_layout: bool,
    /// `VK_EXT_scalar_block_layout`.
    pub scalar_block_layout: bool,
    /// Scalar layout for blocks in the `Workgroup` storage class.
    pub workgroup_scalar_block_layout: bool,
    /// `VK_KHR_uniform_buffer_standard_layout`.
    pub uniform_buffer_standard_layout: bool,
    /// Leaves the offsets and strides of blocks unchecked.
    pub skip_block_layout: bool,
    /// Allows the `LocalSizeId` execution mode before Vulkan 1.3, as `maintenance4` does.
    pub allow_local_size_id: bool,
    /// Allows the `Offset` image operand outside gathers, as `maintenance8` does.
    pub allow_offset_texture_operand: bool,
    /// Allows bit-field instructions on integers of any width, as `maintenance9` does.
    pub allow_vulkan_32_bit_bitwise: bool,
    /// Lets logical pointers of any storage class be held, passed and returned.
    pub relax_logical_pointer: bool,
    /// Lets a struct be stored as another struct type with the same members and offsets.
    pub relax_struct_store: bool,
    /// Allows what HLSL front ends leave to legalization. It implies `relax_logical_pointer`.
    pub before_hlsl_legalization: bool,
}

impl Options {
    /// The rules of `target_env`, with nothing loosened.
    pub fn new(target_env: TargetEnv) -> Self {
        Options { target_env, ..Options::default() }
    }
}
