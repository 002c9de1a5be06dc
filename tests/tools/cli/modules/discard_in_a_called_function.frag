// A function that discards is inlined into a loop's body.
// env: vulkan1.1
// flags: -O
// gone: OpFunctionCall
#version 450
layout(binding = 0) uniform Planes { int count; vec4 planes[8]; };
layout(location = 0) in vec4 position;
layout(location = 0) out float nearest;
float inside(vec4 plane) {
    float d = dot(plane, position);
    if (d < 0.0) discard;
    return d;
}
void main() {
    float least = 1e9;
    for (int i = 0; i < count; i++) least = min(least, inside(planes[i]));
    nearest = least;
}
