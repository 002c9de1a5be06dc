// A one-dimensional blur whose radius and workgroup size are specialization constants.
#version 450

layout(local_size_x = 64, local_size_x_id = 0) in;
layout(constant_id = 1) const int RADIUS = 2;
layout(constant_id = 2) const bool GAUSSIAN = true;

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };

float weight(int offset) {
    if (!GAUSSIAN) {
        return 1.0;
    }
    float distance = float(offset) / float(RADIUS + 1);
    return exp(-2.0 * distance * distance);
}

void main() {
    int centre = int(gl_GlobalInvocationID.x);
    float sum = 0.0;
    float total = 0.0;
    for (int offset = -RADIUS; offset <= RADIUS; offset++) {
        sum += weight(offset) * source[clamp(centre + offset, 0, source.length() - 1)];
        total += weight(offset);
    }
    target[centre] = sum / total;
}
