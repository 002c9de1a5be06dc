// Textures and samplers in structs and parameters, which only legalization makes fit for Vulkan.
[[vk::constant_id(0)]] const bool DETAIL = true;
[[vk::constant_id(1)]] const float TILING = 8;

[[vk::binding(0)]] Texture2D base;
[[vk::binding(1)]] Texture2D detail;
[[vk::binding(2)]] SamplerState bilinear;

struct Layer {
    Texture2D image;
    SamplerState filter;
    float scale;
};

Layer layer(Texture2D image, float scale) {
    Layer result;
    result.image = image;
    result.filter = bilinear;
    result.scale = scale;
    return result;
}

float4 tap(Layer from, float2 uv) { return from.image.Sample(from.filter, uv * from.scale); }

float4 main(float2 uv : TEXCOORD0) : SV_Target {
    float4 colour = tap(layer(base, 1), uv);
    if (DETAIL) colour *= tap(layer(detail, TILING), uv);
    return colour;
}
