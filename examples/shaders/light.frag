// Diffuse lighting, with a light count and features that specialization chooses.
#version 450

layout(constant_id = 0) const int LIGHTS = 2;
layout(constant_id = 1) const bool FOG = false;
layout(constant_id = 2) const float CUTOFF = 0.5;

struct Light {
    vec4 direction;
    vec4 colour;
};

layout(binding = 0) uniform Scene { Light lights[8]; };
layout(binding = 1) uniform sampler2D albedo;

layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 uv;
layout(location = 2) in float depth;
layout(location = 0) out vec4 colour;

vec3 shade(Light light, vec3 surface) {
    return surface * light.colour.rgb * max(dot(normalize(normal), light.direction.xyz), 0.0);
}

vec4 surface() {
    vec4 texel = texture(albedo, uv);
    if (CUTOFF > 0.0 && texel.a < CUTOFF) {
        discard;
    }
    return texel;
}

void main() {
    vec4 texel = surface();
    vec3 sum = vec3(0.0);
    for (int i = 0; i < LIGHTS; i++) {
        sum += shade(lights[i], texel.rgb);
    }
    if (FOG) {
        sum = mix(sum, vec3(0.6), clamp(depth / 100.0, 0.0, 1.0));
    }
    colour = vec4(sum, texel.a);
}
