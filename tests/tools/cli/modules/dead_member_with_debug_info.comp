// Debug information keeps no read of a buffer alive.
// env: vulkan1.2
// compile: -V -gVS
// flags: -O
// lines: ==0 = Op[A]ccessChain .* %extra
#version 450
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
layout(set = 0, binding = 1, std430) readonly buffer Extra { uint e[]; } extra;
struct Surface { uint near, far; };
Surface load(uint i) { Surface s; s.near = w[i]; s.far = extra.e[i]; return s; }
void main() { Surface s = load(w[0]); w[1] = s.near; }
