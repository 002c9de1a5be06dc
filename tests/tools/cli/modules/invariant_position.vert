// What feeds an Invariant output gets no inexact identity, since another shader must compute the same bits.
// env: vulkan1.1
// compile: -V
// flags: -Os --fast-math
// lines: ==0 Fma
#version 450
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 normal;
layout(location = 2) in vec4 tangent;
layout(location = 0) out vec4 frame[2];
layout(push_constant) uniform Push { mat4 bone; vec4 scale, shift; };
invariant gl_Position;
vec4 skin(vec4 v) { return normalize(bone * (bone * abs(v)).wzyx) * length(v) * scale; }
void main() {
  gl_Position = skin(position) + shift;
#ifdef COLOUR_PASS
  frame = vec4[](skin(normal), skin(tangent));
#endif
}
