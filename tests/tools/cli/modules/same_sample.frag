// Two equal samples in one block are one.
// env: vulkan1.1
// compile: -V
// flags: -O
// lines: ==1 OpImageSample
#version 450
layout(set = 0, binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(texture(image, uv).rgb * tint.rgb, texture(image, uv).a * tint.a); }
