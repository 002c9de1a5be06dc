// Of a large struct behind a buffer reference, only the member that is used is loaded.
// env: vulkan1.2
// compile: -V
// flags: -O
// lines: ==0 OpLoad %(Stats|_arr)
#version 450
#extension GL_EXT_buffer_reference : require
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
struct Stats { uint bins[256]; uint total; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer StatsRef { Stats stats; };
layout(push_constant) uniform Push { StatsRef at; };
void main() { Stats s = at.stats; w[0] = s.total; }
