//! The command, run as a user runs it.

mod corpus;
mod diff;
mod files;
mod fold;
mod folders;
mod glslang;
mod modules;
mod pipeline;
mod spirv_opt;
mod text;
