// Every value that stands for a mediump variable is RelaxedPrecision.
// env: vulkan1.1
// flags: -O
// lines: >=2 RelaxedPrecision
#version 450
precision highp float;
precision highp int;
layout(binding = 0) uniform Samples { highp int count; vec4 values[8]; };
layout(location = 0) out vec4 colour;
void main() {
    mediump vec4 last = vec4(0.0);
    for (highp int i = 0; i < count; i++) {
        vec4 value = values[i];
        if (value.w > 0.0) last = value;
    }
    colour = last;
}
