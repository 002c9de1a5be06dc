// DebugFunctionDefinition stays in the entry block, also after a call that is inlined.
// env: vulkan1.3
// compile: -gVS
// flags: -O
#version 450
layout(binding = 0) buffer B { uint w[]; } b;
uint sum(uint n) {
  uint s = 0u;
  for (uint i = 0u; i < n; i++) s += i;
  return s;
}
uint g = sum(b.w[0]);
void main() { b.w[1] = g + 4u; }
