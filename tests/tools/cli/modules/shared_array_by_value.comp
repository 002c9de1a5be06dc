// A shared array that is passed by value is read in place.
// env: vulkan1.1
// compile: -V
// flags: -O
// lines: ==0 OpVariable .* Function
#version 450
layout(local_size_x = 16) in;
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
shared uint tile[16];
uint neighbours(uint cells[16], uint i) { return cells[i] + cells[i + 3u]; }
void main() {
  tile[gl_LocalInvocationIndex] = gl_LocalInvocationIndex * 3u;
  barrier();
  if (gl_LocalInvocationIndex == 0u) w[1] = neighbours(tile, w[0]);
}
