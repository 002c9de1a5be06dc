// A cooperative matrix is a value even where one of its elements is accessed.
// env: vulkan1.3
// flags: -O
// lines: ==0 OpVariable .* Function
// gone: OpFNegate
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> tile;
    coopMatLoad(tile, values, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    tile = tile + tile;
    tile[0] = tile[1];
    coopMatStore(tile, values, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    tile = -tile;
}
