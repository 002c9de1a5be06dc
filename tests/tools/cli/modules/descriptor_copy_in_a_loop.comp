// The loop makes a descriptor index uniform, so the copy that is made there is not read in place after it (SPIR-V
// 2.23).
// env: vulkan1.2
// flags: -O
// lines: ==0 OpAccessChain %_ptr_Uniform_v4float %palettes
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer B { uvec2 wanted[8]; vec4 color[8]; };
layout(binding = 1) uniform Palette { vec4 entries[4]; } palettes[4];
void main() {
    uvec2 want = wanted[gl_LocalInvocationIndex];
    vec4 copy[4];
    for (;;) {
        uint served = subgroupBroadcastFirst(want.x);
        if (served == want.x) {
            copy = palettes[served].entries;
            break;
        }
    }
    color[gl_LocalInvocationIndex] = copy[want.y];
}
