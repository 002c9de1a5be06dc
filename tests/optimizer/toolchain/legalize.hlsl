// flags: --legalize-hlsl
// has: 0 OpFunctionCall

// case: structs of resources are passed, returned, copied and kept in static variables
// has: 0 OpTypeStruct
// has: 3 OpImageSampleImplicitLod
Texture2D base, detail;
SamplerState bilinear;
struct Layer {
    Texture2D image;
    SamplerState filter;
    float4 tap(float2 uv) { return image.Sample(filter, uv); }
};
static Layer spare;
Layer pair(Texture2D image) { Layer l; l.image = image; l.filter = bilinear; return l; }
void fetch(out Layer l) { l = spare; }
float4 main(float2 uv : UV) : SV_Target {
    spare = pair(detail);
    Layer first = pair(base), second;
    fetch(second);
    float4 colour = first.tap(uv);
    if (uv.x > 0.5) colour *= second.tap(uv * 8);
    return colour + first.tap(-uv);
}

// case: a function returns one of two structs of resources
// has: 2 OpImageFetch
Texture2D near, far;
struct Cascade { Texture2D map; float bias; };
Cascade cascade(float depth) {
    Cascade c;
    c.map = near;
    c.bias = 1;
    if (depth < 10) return c;
    c.map = far;
    return c;
}
float4 main(float depth : DEPTH) : SV_Target { Cascade c = cascade(depth); return c.map.Load(0) + c.bias; }

// case: the same texture on both ways needs no switch, and the data beside it may be indexed
// has: 0 OpSwitch
// has: 1 OpImageFetch
Texture2D image;
int count;
struct Kernel { Texture2D source; float weights[4]; };
float4 apply(Kernel k) { return k.source.Load(0) * k.weights[count]; }
float4 main() : SV_Target {
    Kernel k;
    if (count > 1) k.source = image; else { k.source = image; k.weights[0] = 2; }
    for (int i = 0; i < count; i++) k.weights[i] = i;
    Kernel copy = k;
    return apply(copy);
}

// case: a texture and a sampler that are both chosen at run time give a sample for each pair
// has: 4 OpImageSampleExplicitLod
Texture2D day, night;
SamplerState sharp, smooth;
int mode;
float4 main(float2 uv : UV) : SV_Target {
    Texture2D sky = day;
    SamplerState filter = sharp;
    if (mode & 1) sky = night;
    if (mode & 2) filter = smooth;
    return sky.SampleLevel(filter, uv, 0);
}

// case: two images swap places in a loop
// stage: comp
// has: 2 OpImageWrite
// has: 2 OpImageRead
RWTexture2D<uint> ping, pong;
int passes;
[numthreads(1, 1, 1)] void main(uint2 at : SV_DispatchThreadID) {
    RWTexture2D<uint> from = ping, to = pong;
    for (int i = 0; i < passes; i++) {
        to[at] = from[at] + 1;
        RWTexture2D<uint> last = to;
        to = from;
        from = last;
    }
}

// case: a local array of textures is written and read at computed places
// has: 2 OpImageFetch
Texture2D plain, special;
int chosen;
struct Slot { Texture2D image; float gain; };
float4 main(int at : AT) : SV_Target {
    Slot slots[5];
    for (int i = 0; i < 5; i++) { slots[i].image = plain; slots[i].gain = i; }
    slots[chosen].image = special;
    Slot slot = slots[at];
    return slot.image.Load(0) * slot.gain;
}

// case: a copy of an array of textures is indexed where the array is bound
// has: 0 OpSwitch
// has: 1 OpImageFetch
Texture2D layers[64];
int layer;
float4 pick(Texture2D all[64]) { return all[layer].Load(0); }
float4 main() : SV_Target { return pick(layers); }

// case: an array of arrays of samplers gets one dimension
// has: 1 OpTypeArray
// has: 1 OpIMul
Texture2D image;
SamplerState filters[2][3];
int row;
float4 main(float2 uv : UV) : SV_Target { return image.Sample(filters[row][2], uv); }

// case: buffers and images are passed to functions with atomic operations
// stage: comp
// has: 2 OpAtomicIAdd
// has: 1 OpImageTexelPointer
RWTexture2D<uint> histogram;
RWByteAddressBuffer totals;
void count(RWTexture2D<uint> image, uint2 at) { InterlockedAdd(image[at], 1u); }
void add(RWByteAddressBuffer buffer, uint amount) { uint old; buffer.InterlockedAdd(8, amount, old); }
[numthreads(8, 8, 1)] void main(uint2 at : SV_DispatchThreadID) { count(histogram, at); add(totals, at.x); }

// case: interpolants are members, elements and swizzles of copies
// has: 2 InterpolateAtCentroid
// has: 1 InterpolateAtSample
struct Varyings { float2 uv : UV; float4 tints[2] : TINT; };
float2 centred(float2 value) { return EvaluateAttributeAtCentroid(value); }
float4 main(Varyings v, int samples : SAMPLES) : SV_Target {
    Varyings copy = v;
    float4 sum = centred(copy.uv).xyxy + centred(v.tints[0].zy).xxyy;
    for (int i = 0; i < samples; i++) sum += EvaluateAttributeAtSample(copy.tints[1], i);
    return sum;
}

// case: loops are unrolled until their offsets are constant, marked or not
// has: 52 ConstOffset
Texture2D image;
SamplerState filter;
static const int2 TAPS[3] = { int2(0, 1), int2(1, 0), int2(-1, -1) };
float4 tap(float2 uv, int2 offset) { return image.Sample(filter, uv, offset); }
float4 main(float2 uv : UV) : SV_Target {
    float4 sum = 0;
    for (int y = -3; y <= 3; y++) for (int x = -3; x <= 3; x++) sum += tap(uv, int2(x, y));
    [unroll] for (int i = 0; i < 3; i++) sum += tap(uv * 2, TAPS[i]);
    return sum;
}

// case: four offsets that are computed take four gathers
// has: 5 OpImageGather
// has: 1 ConstOffsets
Texture2D image;
SamplerState filter;
int2 shift;
float4 around(int2 o) { return image.GatherRed(filter, 0.5, o, o + 1, o.yx, -o); }
float4 main() : SV_Target { return around(int2(1, 2)) + around(shift); }

// case: an unused input stays, unless it may not be declared
// has: 1 OpVariable %_ptr_Input
// warning: is removed: it is unused
float4 main(bool flag : FLAG, float4 tint : TINT) : SV_Target { return 1; }

// case: a texture that was never assigned is pointed out
// warning: never been assigned
struct Material { Texture2D image; };
float4 shade(Material m) { return m.image.Load(0); }
float4 main() : SV_Target { Material m; return shade(m); }

// case: a computed value cannot be interpolated
// error: what is interpolated is not an input
float4 main(float4 tint : TINT) : SV_Target { float4 twice = tint * 2; return EvaluateAttributeAtCentroid(twice); }

// case: the computed offset of a fetch goes into its coordinate, and a constant one stays
// has: 2 OpIAdd
// has: 1 Offset %
// has: 1 ConstOffset %
Texture2DArray layers;
Texture2DMS<float4> samples;
float4 main(int4 at : AT, int2 by : BY) : SV_Target {
    return layers.Load(at, by) + samples.Load(at.xy, 3, by) + layers.Load(at, int2(1, 2));
}

// case: the numbers of a constant buffer stay in it when its resources leave
// has: 1 OpTypeStruct %v4float %float ;
// has: 1 1 Offset 20
// has: 1 Binding 3
// has: 1 Binding 4
// has: 1 Binding 5
cbuffer Material : register(b3) { float4 tint; Texture2D albedo; float gain; SamplerState filter; };
float4 main(float2 uv : UV) : SV_Target { return albedo.Sample(filter, uv) * tint * gain; }

// case: a counter that is passed to a function, and a buffer in a struct, get their layout
// has: 1 OpAtomicIAdd
ConsumeStructuredBuffer<uint2> queue;
struct Scene { StructuredBuffer<float4> colours; Texture2D sky; };
Scene scene;
uint next(ConsumeStructuredBuffer<uint2> list, uint lane) { return list.Consume()[lane]; }
float4 main() : SV_Target { return scene.colours[next(queue, 1)]; }

// case: a loop that does nothing and may not end goes only if it holds invalid code
// has: 0 OpLoopMerge
// warning: loops without an effect
float4 main(float4 seed : SEED) : SV_Target {
    float2x2 m = float2x2(seed);
    while (any(m)) m -= float2x2(seed);
    return 1;
}

// case: so a valid one stays
// has: 1 OpLoopMerge
float4 main(float4 seed : SEED) : SV_Target { float4 v = seed; while (any(v)) v -= seed; return 1; }

// case: an image keeps its format when it is passed to a function, also as one of two
// has: 1 Rgba8
// has: 0 Rgba32f
// has: 3 OpImageRead
[[spv::format_rgba8]] RWTexture2D<float4> bytes;
[[spv::format_rgba16f]] RWTexture2D<float4> halves;
float4 corner(RWTexture2D<float4> image) { return image[int2(0, 0)]; }
float4 main(float x : X) : SV_Target {
    RWTexture2D<float4> either;
    if (x > 0) either = bytes; else either = halves;
    return corner(bytes) + corner(either);
}

// case: a resource that is passed as `inout` is not written back
// has: 2 OpImageWrite
RWTexture2D<float4> single, several[2];
void clear(inout RWTexture2D<float4> image) { image[int2(0, 0)] = 0; }
void main() { clear(single); clear(several[1]); }

// case: an offset of specialization constants is constant
// has: 2 ConstOffset %
[[vk::constant_id(0)]] const int STEP = 1;
Texture2D image;
Texture1D ramp;
SamplerState filter;
float4 main(float2 uv : UV) : SV_Target { return image.Sample(filter, uv, int2(STEP, 0)) + ramp.Sample(filter, uv.x, STEP); }
