// The tag that a branch has just chosen is not compared again.
// env: vulkan1.1
// compile: -V
// flags: -O
// gone: OpIEqual OpINotEqual OpSwitch
#version 450
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
struct Range { uint next, end; };
struct Maybe { uint tag, value; };
Maybe advance(inout Range r) { Maybe m; if (r.next < r.end) { m.tag = 1u; m.value = r.next; r.next++; } else m.tag = 0u; return m; }
void main() {
  Range r = Range(0u, w[0]);
  uint sum = 0u;
  for (;;) { Maybe m = advance(r); if (m.tag == 0u) break; sum += w[m.value + 2u]; }
  w[1] = sum;
}
