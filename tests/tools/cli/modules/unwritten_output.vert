// An undefined value is not stored.
// env: vulkan1.1
// compile: -V
// flags: -O
// lines: ==0 OpStore %spare
#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 spare;
void shade(vec4 p, out vec4 clip, out vec4 unused) { clip = p; }
void main() { shade(position, gl_Position, spare); }
