// A driver may fuse a product with a sum, so one that feeds an Invariant output is left to it.
// env: vulkan1.1
// compile: -V
// flags: -O
// kept: OpFMul
#version 460
layout(location = 0) in vec4 position;
invariant gl_Position;
float depth(float layer) { return layer * 0.1 - 0.3; }
void main() { gl_Position = position + depth(3.0); }
