// The last member of a block has room to grow.
// env: vulkan1.1
// compile: -V
// flags: --spec 0=3
// gone: OpSpecConstant
#version 460
layout(constant_id = 0) const int LIGHTS = 1;
layout(binding = 0) uniform Scene { vec4 ambient; vec4 lights[LIGHTS]; };
layout(location = 0) out vec4 colour;
void main() { colour = ambient + lights[0]; }
