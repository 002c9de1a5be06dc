// An image offset that has become constant is a ConstOffset.
// env: vulkan1.1
// compile: -V
// flags: -O
// lines: ==0 OpImageGather .* Offset
// lines: >=2 OpImageGather .* ConstOffset
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(set = 0, binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
vec4 tap(ivec2 by) { return textureGatherOffset(image, uv, by); }
void main() { colour = vec4(0); [[unroll]] for (int i = 1; i < 3; i++) colour += tap(ivec2(i, -i)); }
