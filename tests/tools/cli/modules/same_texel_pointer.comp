// Two equal texel pointers are one.
// env: vulkan1.2
// flags: -O
// lines: ==1 OpImageTexelPointer
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32ui) uniform uimage2D counts;
void main() {
    ivec2 place = ivec2(gl_GlobalInvocationID.xy);
    imageAtomicAdd(counts, place, 1u);
    imageAtomicMin(counts, place, 255u);
}
