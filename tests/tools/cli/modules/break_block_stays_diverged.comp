// A block that breaks runs as diverged as its trip was (SPV_KHR_maximal_reconvergence), so these invocations make
// their volatile accesses in turn.
// env: vulkan1.2
#version 450
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_maximal_reconvergence : require
layout(local_size_x = 4) in;
layout(binding = 0) coherent volatile buffer B { uint count; };
void main() [[maximally_reconverges]] {
    for (;;) {
        if (subgroupElect()) {
            count += 1u;
            break;
        }
    }
}
