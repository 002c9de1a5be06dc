// Derivatives by quads need an even width and height, so any other frozen size is an error.
// env: vulkan1.2
// flags: --spec 0=3 --spec 1=2
// status: 1
// says: workgroup size
#version 450
#extension GL_KHR_compute_shader_derivatives : require
layout(local_size_x = 2, local_size_y = 2, local_size_x_id = 0, local_size_y_id = 1) in;
layout(derivative_group_quadsKHR) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    values[gl_LocalInvocationIndex] = dFdx(values[gl_LocalInvocationIndex]);
}
