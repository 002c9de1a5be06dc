//! Draws one triangle with a vertex and a fragment shader.

use ash::prelude::VkResult;
use ash::vk;

use super::{DEVICE, Pipeline};

/// The width and the height of the image.
const SIDE: u32 = 16;
const FORMAT: vk::Format = vk::Format::R32G32B32A32_SFLOAT;
const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };
const COLOUR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// The bits of the four floats of each pixel, after three vertices with no attributes have been drawn on zeros.
/// The shaders may read `push_constants`, and no buffer.
pub fn draw(vertex: &[u32], fragment: &[u32], push_constants: &[u32]) -> Vec<u32> {
    let pipeline = compile([vertex, fragment]).expect("lavapipe refuses the modules");
    render(&pipeline, push_constants).expect("lavapipe cannot draw")
}

fn compile(modules: [&[u32]; 2]) -> VkResult<Pipeline> {
    let (device, mut made) = (&DEVICE.device, Pipeline::default());
    // SAFETY: each structure lives until the call that reads it returns, and the modules are valid.
    unsafe {
        let range =
            [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL_GRAPHICS, offset: 0, size: 128 }];
        made.layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&range),
            None,
        )?;
        let mut stages = Vec::new();
        for (words, stage) in
            modules.into_iter().zip([vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT])
        {
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            stages
                .push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
        }
        let no_attributes = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports = [vk::Viewport::default().width(SIDE as f32).height(SIDE as f32).max_depth(1.0)];
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[AREA]);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let attachments =
            [vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&no_attributes)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .layout(made.layout)
            .push_next(&mut rendering);
        let created = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
        stages.iter().for_each(|stage| device.destroy_shader_module(stage.module, None));
        made.handle = created.map_err(|(_, error)| error)?[0];
    }
    Ok(made)
}

fn render(pipeline: &Pipeline, push_constants: &[u32]) -> VkResult<Vec<u32>> {
    let (device, pixels) = (&DEVICE.device, DEVICE.buffer(&[0; (4 * SIDE * SIDE) as usize])?);
    let (extent, layout) = (vk::Extent3D { width: SIDE, height: SIDE, depth: 1 }, vk::ImageLayout::GENERAL);
    let bytes: Vec<u8> = push_constants.iter().flat_map(|word| word.to_ne_bytes()).collect();
    // SAFETY: the handles are live, and nothing is read or destroyed until the device has finished.
    unsafe {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(extent)
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
        let image = device.create_image(&info, None)?;
        let size = device.get_image_memory_requirements(image).size;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(DEVICE.memory_type);
        let memory = device.allocate_memory(&info, None)?;
        device.bind_image_memory(image, memory, 0)?;
        let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
        let view = device.create_image_view(&info.format(FORMAT).subresource_range(COLOUR), None)?;

        DEVICE.submit(|commands| {
            let wait = |old_layout| {
                let (all, any) = (
                    vk::PipelineStageFlags::ALL_COMMANDS,
                    vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
                );
                let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(COLOUR);
                let barrier = barrier
                    .old_layout(old_layout)
                    .new_layout(layout)
                    .src_access_mask(any)
                    .dst_access_mask(any);
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    vk::DependencyFlags::empty(),
                    &[],
                    &[],
                    &[barrier],
                );
            };
            wait(vk::ImageLayout::UNDEFINED);
            let target = vk::RenderingAttachmentInfo::default().image_view(view).image_layout(layout);
            let targets =
                [target.load_op(vk::AttachmentLoadOp::CLEAR).store_op(vk::AttachmentStoreOp::STORE)];
            let info =
                vk::RenderingInfo::default().render_area(AREA).layer_count(1).color_attachments(&targets);
            device.cmd_begin_rendering(commands, &info);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline.handle);
            device.cmd_push_constants(
                commands,
                pipeline.layout,
                vk::ShaderStageFlags::ALL_GRAPHICS,
                0,
                &bytes,
            );
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_rendering(commands);
            wait(layout);
            let layer = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR.aspect_mask).layer_count(1);
            let region = vk::BufferImageCopy::default().image_subresource(layer).image_extent(extent);
            device.cmd_copy_image_to_buffer(commands, image, layout, pixels.handle, &[region]);
        })?;
        device.destroy_image_view(view, None);
        device.destroy_image(image, None);
        device.free_memory(memory, None);
        Ok((*pixels.words).to_vec())
    }
}
