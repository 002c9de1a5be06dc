#version 450
// One triangle, with everything that any variant of uber.frag may want.
layout(constant_id = 3) const bool VERTEX_COLOURS = false;

layout(location = 0) out vec3 normal;
layout(location = 1) out vec4 colour;
layout(location = 2) out float depth;
layout(location = 3) flat out uint facet;

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 3.5 - 0.9;
    float w = 1.0 + 0.25 * float(gl_VertexIndex);
    gl_Position = vec4(corner, 0.5, 1.0) * w;
    normal = normalize(vec3(corner, 2.0));
    colour = VERTEX_COLOURS ? vec4(fract(corner * 0.3), 0.5, 1.0) : vec4(1.0);
    depth = length(vec3(corner, w));
    facet = VERTEX_COLOURS ? uint(gl_VertexIndex) + 1u : 0u;
}
