// Under --fast-math, (x + a) + (y + b) is (x + y) + (a + b).
// env: vulkan1.2
// compile: --target-env vulkan1.2
// flags: --fast-math
// lines: <=2 OpFAdd
// lines: <=2 OpFMul
// gone: OpFSub
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    float x = values[0], y = values[1];
    values[2] = (x + 3.0) + (y + 5.0);
    values[3] = (x * 3.0) * (y * 5.0);
    values[4] = (x + 7.0) - (x + 1.0);
}
