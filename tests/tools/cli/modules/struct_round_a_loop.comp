// A struct goes round a loop as scalars.
// env: vulkan1.1
// compile: -V
// flags: -O
// gone: OpCompositeInsert OpCompositeExtract OpCompositeConstruct
#version 450
layout(set = 0, binding = 0, std430) buffer Words { uint w[]; };
struct Range { uint next, end; };
bool advance(inout Range r, out uint value) { value = r.next; if (r.next >= r.end) return false; r.next++; return true; }
void main() { Range r = Range(0u, w[0]); uint sum = 0u, i; while (advance(r, i)) sum += w[i + 2u]; w[1] = sum; }
