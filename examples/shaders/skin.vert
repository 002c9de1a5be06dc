// Skinning with up to four bones for each vertex. With none, the mesh is rigid.
#version 450

layout(constant_id = 0) const int BONES = 4;

layout(binding = 0) uniform Pose {
    mat4 projection;
    mat4 bones[64];
};

layout(location = 0) in vec3 position;
layout(location = 1) in ivec4 joints;
layout(location = 2) in vec4 weights;

void main() {
    mat4 skin = mat4(BONES == 0 ? 1.0 : 0.0);
    for (int i = 0; i < BONES; i++) {
        skin += weights[i] * bones[joints[i]];
    }
    gl_Position = projection * skin * vec4(position, 1.0);
}
