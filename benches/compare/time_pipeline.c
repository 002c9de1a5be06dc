/* Creates a compute pipeline on the first Vulkan device, and prints the CPU seconds that the driver takes.
 * usage: time_pipeline MODULE.spv [ID=DECIMAL]...
 * The layout has 32 storage buffers in set 0, and 128 bytes of push constants. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <vulkan/vulkan.h>

#define S(name) .sType = VK_STRUCTURE_TYPE_##name
#define OK(call) \
    if ((call) != VK_SUCCESS) return fprintf(stderr, "failed: %s\n", #call), 1

enum { BUFFERS = 32, MOST_CONSTANTS = 256 };

int main(int argc, char **argv) {
    static uint32_t code[1 << 22], values[MOST_CONSTANTS];
    static VkSpecializationMapEntry entries[MOST_CONSTANTS];
    FILE *file = fopen(argv[1], "rb");
    if (!file) return perror(argv[1]), 1;
    size_t size = fread(code, 1, sizeof code, file);
    uint32_t constants = 0;
    for (; constants + 2 < (uint32_t)argc && constants < MOST_CONSTANTS; constants++) {
        entries[constants] = (VkSpecializationMapEntry){atoi(argv[constants + 2]), 4 * constants, 4};
        values[constants] = strtoul(strchr(argv[constants + 2], '=') + 1, NULL, 10);
    }

    VkInstance instance;
    VkApplicationInfo application = {S(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    OK(vkCreateInstance(&(VkInstanceCreateInfo){S(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, NULL, &instance));
    VkPhysicalDevice gpu;
    vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu);
    VkPhysicalDeviceVulkan13Features v13 = {S(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES)};
    VkPhysicalDeviceVulkan12Features v12 = {S(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &v13};
    VkPhysicalDeviceVulkan11Features v11 = {S(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), .pNext = &v12};
    VkPhysicalDeviceFeatures2 features = {S(PHYSICAL_DEVICE_FEATURES_2), .pNext = &v11};
    vkGetPhysicalDeviceFeatures2(gpu, &features);
    features.features.robustBufferAccess = VK_FALSE;
    VkDevice device;
    VkDeviceQueueCreateInfo queue = {S(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device_info = {S(DEVICE_CREATE_INFO), &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    OK(vkCreateDevice(gpu, &device_info, NULL, &device));

    VkDescriptorSetLayoutBinding bindings[BUFFERS];
    for (uint32_t i = 0; i < BUFFERS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout set;
    VkDescriptorSetLayoutCreateInfo set_info = {S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = BUFFERS, .pBindings = bindings};
    OK(vkCreateDescriptorSetLayout(device, &set_info, NULL, &set));
    VkPipelineLayout layout;
    VkPipelineLayoutCreateInfo layout_info = {S(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set,
        .pushConstantRangeCount = 1, .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, 128}};
    OK(vkCreatePipelineLayout(device, &layout_info, NULL, &layout));

    clock_t start = clock();
    VkShaderModule module;
    OK(vkCreateShaderModule(device, &(VkShaderModuleCreateInfo){S(SHADER_MODULE_CREATE_INFO), .codeSize = size, .pCode = code}, NULL, &module));
    VkPipeline pipeline;
    VkComputePipelineCreateInfo pipeline_info = {S(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
        .stage = {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main",
                  .pSpecializationInfo = &(VkSpecializationInfo){constants, entries, 4 * constants, values}}};
    OK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline_info, NULL, &pipeline));
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
