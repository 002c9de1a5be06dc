// A length that gives two outputs one location is an error that names the constant.
// env: vulkan1.1
// compile: -V
// flags: --spec 0=4
// status: 1
// says: `LAYERS`
#version 460
layout(constant_id = 0) const int LAYERS = 2;
layout(location = 0) out vec4 layers[LAYERS];
layout(location = 2) out vec4 tint;
void main() { layers[0] = vec4(1); tint = vec4(2); }
