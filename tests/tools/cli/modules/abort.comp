// OpAbortKHR ends a block like any terminator.
// env: vulkan1.3
// flags: --spec 0=false
// gone: OpAbortKHR OpBranchConditional
#version 450
#extension GL_EXT_abort : require
layout(constant_id = 0) const bool CHECK = true;
layout(binding = 0) buffer B { uint w[]; };
void main() {
    if (CHECK && w[0] > 3u) abortEXT("too many");
    w[1] = w[0];
}
