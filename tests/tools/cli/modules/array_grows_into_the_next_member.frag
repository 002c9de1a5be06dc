// A length that makes the members of a block overlap is an error that names the constant.
// env: vulkan1.1
// compile: -V
// flags: --spec 0=3
// status: 1
// says: `LIGHTS`
#version 460
layout(constant_id = 0) const int LIGHTS = 1;
layout(binding = 0) uniform Scene { vec4 lights[LIGHTS]; vec4 ambient; };
layout(location = 0) out vec4 colour;
void main() { colour = ambient + lights[0]; }
