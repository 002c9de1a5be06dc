// A Private variable that is only ever given one constant is that constant in every function.
// env: vulkan1.1
// compile: -V
// flags: --spec 0=false --freeze-spec-const -Os
// gone: OpUDiv
#version 450
layout(constant_id = 0) const bool FOG = true;
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
bool fog = FOG;
uint shade(uint x) {
  uint h = x;
  h = (h ^ (h >> 3)) * 11u + w[0]; h = (h ^ (h >> 5)) * 13u + w[1]; h = (h ^ (h >> 7)) * 17u + w[2];
  if (fog) h /= w[0];
  return h;
}
void main() { w[3] = shade(w[0]) + shade(w[1]) + shade(w[2]); }
