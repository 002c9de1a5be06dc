// (x op a) op (y op b) is (x op y) op (a op b).
// env: vulkan1.2
// compile: --target-env vulkan1.2
// lines: <=2 OpIMul
// lines: <=2 OpBitwiseXor
// lines: <=2 OpBitwiseOr
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint x = words[0], y = words[1];
    words[2] = (x * 5u) * (y * 7u);
    words[3] = (x ^ 0x10u) ^ (y ^ 0x40u);
    words[4] = (x | 0x100u) | (y | 0x200u);
}
