// A marked loop is unrolled in a function that a loop calls.
// env: vulkan1.1
// flags: -O
// lines: ==1 OpLoopMerge
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { uint count, sum; };
uint hash(uint x) {
    [[unroll]] for (uint k = 0u; k < 3u; k++) x = x * 5u + k;
    return x;
}
void main() {
    uint total = 0u;
    for (uint i = 0u; i < count; i++) total += hash(i);
    sum = total;
}
