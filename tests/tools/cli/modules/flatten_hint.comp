// A selection that is marked Flatten becomes OpSelect, however much its arms compute.
// env: vulkan1.1
// compile: -V
// flags: -O
// gone: OpBranchConditional
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
void main() {
  uint a = w[0], b = w[1], r;
  [[flatten]] if (a < b) r = ((a * b + 7u) ^ (a << 3)) * (b | 9u) - (a & b);
  else r = ((a - b) * 11u + (b >> 1)) ^ (a * a + b);
  w[2] = r;
}
