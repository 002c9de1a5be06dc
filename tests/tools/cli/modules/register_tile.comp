// A tile whose marked loops have specialized bounds leaves memory.
// env: vulkan1.1
// compile: -V
// flags: --spec 0=16 --spec 1=8 --freeze-spec-const --fold-spec-const-op-composite -O
// lines: ==0 OpVariable .* Function
// lines: ==1 OpLoopMerge
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 32) in;
layout(constant_id = 0) const uint ROWS = 2u;
layout(constant_id = 1) const uint COLS = 2u;
layout(set = 0, binding = 0, std430) buffer Data { float d[]; };
layout(push_constant) uniform Push { uint depth, stride; };
void main() {
  float sums[ROWS * COLS], a[ROWS];
  [[unroll]] for (uint i = 0u; i < ROWS * COLS; i++) sums[i] = 0.0;
  for (uint k = 0u; k < depth; k++) {
    [[unroll]] for (uint r = 0u; r < ROWS; r++) a[r] = d[k * stride + r];
    [[unroll]] for (uint c = 0u; c < COLS; c++) {
      float b = d[c * stride + k];
      [[unroll]] for (uint r = 0u; r < ROWS; r++) sums[c * ROWS + r] = fma(a[r], b, sums[c * ROWS + r]);
    }
  }
  [[unroll]] for (uint c = 0u; c < COLS; c++) [[unroll]] for (uint r = 0u; r < ROWS; r++)
    if (r + gl_LocalInvocationIndex < stride) d[(c + gl_WorkGroupID.x) * stride + r] = sums[c * ROWS + r];
}
