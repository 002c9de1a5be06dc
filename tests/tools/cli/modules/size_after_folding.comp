// -Os judges a function by its folded size.
// env: vulkan1.3
// flags: -Os
// again: same
#version 450
layout(binding = 0) buffer B { uint w[]; } b;
uint pick(uint i) { return b.w[i] + (b.w[i] - b.w[i]) * (b.w[i] + b.w[i] + b.w[i]); }
void main() { b.w[2] = pick(0u) + pick(1u); }
