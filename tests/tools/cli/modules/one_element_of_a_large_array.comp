// Of a large array, only the element that is used is loaded.
// env: vulkan1.2
// compile: -V
// flags: -O
// lines: ==0 OpLoad %_arr
#version 450
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
layout(set = 0, binding = 1) uniform Table { uvec4 rows[200]; } table;
uint second(uvec4 rows[200]) { return rows[1].x; }
void main() { w[0] = second(table.rows); }
