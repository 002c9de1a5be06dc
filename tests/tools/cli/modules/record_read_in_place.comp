// A record that is copied from a buffer is read in place if nothing is written in between.
// env: vulkan1.2
// flags: -O
// lines: ==0 OpVariable .* Function
#version 450
struct Material { uint key; uint layers[64]; };
layout(binding = 0) buffer Data { uint result, index; };
layout(binding = 1) readonly buffer Materials { Material materials[]; };
void main() {
    Material m = materials[index];
    result = m.key + m.layers[index];
}
