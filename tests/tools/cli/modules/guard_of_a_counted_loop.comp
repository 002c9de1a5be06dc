// naga's guard against endless loops goes from a loop that a counter ends.
// env: vulkan1.1
// compile: -V
// flags: -O
// gone: OpAll
#version 450
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
void main() {
  uvec2 guard = uvec2(0xffffffffu);
  uint h = w[0];
  for (uint i = 0u;; i++) {
    if (all(equal(guard, uvec2(0u)))) break;
    guard -= uvec2(guard.y == 0u ? 1u : 0u, 1u);
    if (!(i < 100u)) break;
    h = (h ^ i) * 31u;
  }
  w[1] = h;
}
