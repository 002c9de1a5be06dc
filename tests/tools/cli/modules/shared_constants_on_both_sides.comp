// Regrouping would add an instruction where both operands have other users.
// env: vulkan1.2
// compile: --target-env vulkan1.2
// lines: ==3 OpIMul
#version 450
layout(binding = 0) buffer Data { uint words[]; };
void main() {
  uint x = words[0] * 5u, y = words[1] * 7u;
  words[2] = x;
  words[3] = y;
  words[4] = x * y;
}
