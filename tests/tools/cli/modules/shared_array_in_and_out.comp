// A shared array that is passed inout and only read is not copied back.
// env: vulkan1.1
// compile: -V
// flags: -O
// lines: ==0 OpStore %tile
#version 450
layout(local_size_x = 16) in;
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
shared uint tile[16];
uint cell(inout uint cells[16], uint i) { return cells[i]; }
void main() {
  tile[gl_LocalInvocationIndex] = gl_LocalInvocationIndex * 3u;
  barrier();
  if (gl_LocalInvocationIndex == 0u) w[1] = cell(tile, w[0]);
}
