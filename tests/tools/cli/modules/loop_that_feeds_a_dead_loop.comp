// One run removes a loop that only feeds a dead one.
// env: vulkan1.2
// again: same
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uint words[]; };
void main() {
    uint limit = words[0], i = 0u;
    int k = 0;
    if (words[1] == 3u) {
        do { k *= 2; i++; } while (i < limit);
    }
    switch (k) {
    case 4: break;
    default:
        for (;;) { i += 2u; if (i > 50u) break; }
        break;
    }
    words[2] = 1u;
}
