// A finite loop that does nothing goes, also if its test is a break.
// env: vulkan1.3
// gone: OpLoopMerge
// again: same
#version 450
layout(binding = 0) buffer B { uint w[]; } b;
void main() {
  int i = 0;
  while (true) { if (i++ >= 4) break; }
  b.w[0] = 1u;
}
