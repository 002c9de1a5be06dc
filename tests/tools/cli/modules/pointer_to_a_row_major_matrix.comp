// A physical pointer to a matrix has its layout from its access chain (SPIR-V 2.16.1), so it gets no phi.
// env: vulkan1.2
// flags: -O
// lines: ==0 OpPhi %_ptr_PhysicalStorageBuffer_mat
#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, std430, row_major) buffer Slots { mat2 slot[2]; };
layout(binding = 0) buffer B { Slots slots; };
void main() {
    Slots s = slots;
    int i = 0;
    for (;; i++) {
        mat2 m = s.slot[i];
        if (m[0][0] == 0.0) break;
        if (i == 1) break;
    }
    s.slot[i] = mat2(1.0, 2.0, 3.0, 4.0);
}
