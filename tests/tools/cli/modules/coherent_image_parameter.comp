// A function with a coherent parameter is inlined where its argument is coherent too.
// env: vulkan1.2
// flags: -O
// gone: OpFunctionCall
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent writeonly uniform image2D target;
void paint(coherent writeonly image2D canvas, ivec2 place) {
    imageStore(canvas, place, vec4(1.0));
}
void main() {
    paint(target, ivec2(gl_GlobalInvocationID.xy));
}
