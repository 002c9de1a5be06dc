// An array argument is read in place with debug information as without.
// env: vulkan1.2
// compile: -gV
// flags: -O
// lines: ==0 OpVariable .* Function
#version 450
layout(binding = 0) buffer Data { vec4 result; uint index; };
layout(binding = 1) uniform Palette { vec4 colours[32]; };
vec4 pick(vec4 from[32], uint at) { return from[at]; }
void main() { result = pick(colours, index); }
