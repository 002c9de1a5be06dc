// A long loop whose later trips fold to nothing is unrolled for size too.
// env: vulkan1.1
// compile: -V
// flags: -Os --spec 0=7
// gone: OpLoopMerge
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint MASK = 0u;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
  uint sum = 0u, mask = MASK;
  [[unroll]] for (uint i = 0u; i < 200u; i++, mask >>= 1) sum += words[i] * (mask & 1u);
  words[0] = sum;
}
