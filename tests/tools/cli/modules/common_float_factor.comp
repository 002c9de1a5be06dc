// Under --fast-math, x * z - z * y is (x - y) * z.
// env: vulkan1.2
// compile: --target-env vulkan1.2
// flags: --fast-math
// lines: <=1 OpFMul|Fma
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    float x = values[0], y = values[1], z = values[2];
    values[3] = x * z - z * y;
}
