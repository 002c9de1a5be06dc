// A LocalSizeId of frozen constants is written as LocalSize.
// env: vulkan1.3
// flags: --set-spec-const-default-value 0:4 --freeze-spec-const -O
// gone: OpExecutionModeId
// lines: ==1 LocalSize 4 1 1
#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() { words[gl_LocalInvocationID.x] = gl_LocalInvocationID.x; }
