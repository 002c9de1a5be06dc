//! What a module is meant to run on, which decides rules that the module itself cannot.

use std::fmt;
use std::str::FromStr;

use super::Version;

/// The client API behind a [`TargetEnv`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Universal,
    Vulkan,
    OpenCl,
    OpenGl,
}

macro_rules! environments {
    ($($variant:ident $name:literal $api:ident $minor:literal;)*) => {
        /// A client API and its version. It parses from, and prints as, spirv-val's name for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum TargetEnv {
            $(#[doc = concat!("`", $name, "`, which takes SPIR-V up to 1.", $minor, ".")] $variant,)*
        }

        impl TargetEnv {
            /// Every environment.
            pub const ALL: &[TargetEnv] = &[$(Self::$variant),*];

            /// The name, as `--target-env` takes it.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The newest SPIR-V that the environment takes.
            pub const fn version(self) -> Version {
                match self { $(Self::$variant => Version::new(1, $minor),)* }
            }

            pub(crate) const fn api(self) -> Api {
                match self { $(Self::$variant => Api::$api,)* }
            }
        }
    };
}

environments! {
    Universal1_0 "spv1.0" Universal 0;
    Universal1_1 "spv1.1" Universal 1;
    Universal1_2 "spv1.2" Universal 2;
    Universal1_3 "spv1.3" Universal 3;
    Universal1_4 "spv1.4" Universal 4;
    Universal1_5 "spv1.5" Universal 5;
    Universal1_6 "spv1.6" Universal 6;
    Vulkan1_0 "vulkan1.0" Vulkan 0;
    Vulkan1_1 "vulkan1.1" Vulkan 3;
    Vulkan1_1Spirv1_4 "vulkan1.1spv1.4" Vulkan 4;
    Vulkan1_2 "vulkan1.2" Vulkan 5;
    Vulkan1_3 "vulkan1.3" Vulkan 6;
    Vulkan1_4 "vulkan1.4" Vulkan 6;
    OpenCl1_2 "opencl1.2" OpenCl 0;
    OpenCl1_2Embedded "opencl1.2embedded" OpenCl 0;
    OpenCl2_0 "opencl2.0" OpenCl 0;
    OpenCl2_0Embedded "opencl2.0embedded" OpenCl 0;
    OpenCl2_1 "opencl2.1" OpenCl 0;
    OpenCl2_1Embedded "opencl2.1embedded" OpenCl 0;
    OpenCl2_2 "opencl2.2" OpenCl 2;
    OpenCl2_2Embedded "opencl2.2embedded" OpenCl 2;
    OpenGl4_0 "opengl4.0" OpenGl 0;
    OpenGl4_1 "opengl4.1" OpenGl 0;
    OpenGl4_2 "opengl4.2" OpenGl 0;
    OpenGl4_3 "opengl4.3" OpenGl 0;
    OpenGl4_5 "opengl4.5" OpenGl 0;
}

impl Default for TargetEnv {
    /// The newest SPIR-V, with no client API's rules.
    fn default() -> Self {
        Self::Universal1_6
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not that of a [`TargetEnv`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a target environment; these are: {known}",
    known = TargetEnv::ALL.iter().map(|env| env.name()).collect::<Vec<_>>().join(", ")
)]
pub struct UnknownTargetEnv(String);

impl FromStr for TargetEnv {
    type Err = UnknownTargetEnv;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.iter().copied().find(|env| env.name() == name).ok_or_else(|| UnknownTargetEnv(name.into()))
    }
}
