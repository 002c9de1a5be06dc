#version 450
// An uber-shader: specialization constants and a push constant choose among its paths.
layout(constant_id = 0) const int LIGHTS = 1;
layout(constant_id = 1) const bool FOG = false;
layout(constant_id = 2) const float DENSITY = 0.25;

layout(push_constant) uniform State {
    vec4 lights[4];
    vec3 haze;
    uint mode;
} state;

layout(location = 0) in vec3 normal;
layout(location = 1) in vec4 colour;
layout(location = 2) in float depth;
layout(location = 3) flat in uint facet;
layout(location = 0) out vec4 result;

float shade(vec4 light) {
    float facing = max(dot(normalize(normal), light.xyz), 0.0);
    if (state.mode == 1u) facing = floor(facing * 4.0) / 4.0;
    return facing * light.w;
}

void main() {
    float lit = 0.1;
    for (int i = 0; i < LIGHTS; i++) lit += shade(state.lights[i]);
    result = vec4(colour.rgb * lit, colour.a);
    if (facet != 0u) result.rgb = result.gbr;
    if (FOG) result.rgb = mix(state.haze, result.rgb, exp(-DENSITY * depth));
}
