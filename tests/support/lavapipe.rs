//! Runs modules on lavapipe, Mesa's Vulkan driver for the CPU.
//!
//! The modules must be valid: the driver checks nothing, and may crash the process on one that is not.

mod draw;

use std::ffi::c_void;
use std::sync::{LazyLock, Mutex};

use ash::prelude::VkResult;
use ash::vk;
use libloading::Library;

pub use self::draw::draw;
use crate::external;
use crate::generate::{DESCRIPTORS, TABLES, TEXELS, scratch};

/// How long a dispatch may take before it counts as a hang, in nanoseconds.
const PATIENCE: u64 = 60_000_000_000;

static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open().expect("cannot open lavapipe"));

/// Runs one workgroup of `main`, with `buffer` at set 0, binding 0, and returns what it then holds.
/// `specs` pairs a `SpecId` with its value's bytes. The other memory of generated modules is bound too.
pub fn run(words: &[u32], specs: &[(u32, Vec<u8>)], buffer: &[u32]) -> Vec<u32> {
    let array = |binding| (0..DESCRIPTORS).map(|element| scratch(binding, element)).collect();
    let bindings = [
        Binding { number: 0, ty: vk::DescriptorType::STORAGE_BUFFER, buffers: vec![buffer.to_vec()] },
        Binding { number: TABLES, ty: vk::DescriptorType::STORAGE_BUFFER, buffers: array(TABLES) },
        Binding { number: TEXELS, ty: vk::DescriptorType::STORAGE_TEXEL_BUFFER, buffers: array(TEXELS) },
    ];
    let pipeline = DEVICE.compile(words, specs, &bindings).expect("lavapipe refuses the module");
    DEVICE.dispatch(&pipeline, &bindings).expect("lavapipe cannot run the module")
}

/// Runs one workgroup with `buffer` at binding 0 and the uniform buffer `uniforms` at binding 1.
pub fn run_with_uniforms(words: &[u32], buffer: &[u32], uniforms: &[u32]) -> Vec<u32> {
    let bindings = [
        Binding { number: 0, ty: vk::DescriptorType::STORAGE_BUFFER, buffers: vec![buffer.to_vec()] },
        Binding { number: 1, ty: vk::DescriptorType::UNIFORM_BUFFER, buffers: vec![uniforms.to_vec()] },
    ];
    let pipeline = DEVICE.compile(words, &[], &bindings).expect("lavapipe refuses the module");
    DEVICE.dispatch(&pipeline, &bindings).expect("lavapipe cannot run the module")
}

/// An array of descriptors in set 0, and what each of its buffers holds.
struct Binding {
    number: u32,
    ty: vk::DescriptorType,
    buffers: Vec<Vec<u32>>,
}

/// A mapped buffer, with a view of it as texels of one word. Destroys its objects when dropped.
struct Buffer {
    handle: vk::Buffer,
    view: vk::BufferView,
    memory: vk::DeviceMemory,
    words: *const [u32],
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the handles are this device's, and no dispatch is under way.
        unsafe {
            DEVICE.device.destroy_buffer_view(self.view, None);
            DEVICE.device.destroy_buffer(self.handle, None);
            DEVICE.device.free_memory(self.memory, None);
        }
    }
}

struct Device {
    /// Keeps the driver loaded.
    _library: Library,
    /// A memory type that the host can map, and need not flush.
    memory_type: u32,
    device: ash::Device,
    queue: Mutex<vk::Queue>,
}

/// Destroys its objects when dropped. Null handles stand for those not made yet.
#[derive(Default)]
struct Pipeline {
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    shader: vk::ShaderModule,
    handle: vk::Pipeline,
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: the handles are null or this device's, and no dispatch is under way.
        unsafe {
            DEVICE.device.destroy_pipeline(self.handle, None);
            DEVICE.device.destroy_shader_module(self.shader, None);
            DEVICE.device.destroy_pipeline_layout(self.layout, None);
            DEVICE.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// `VkPhysicalDeviceShaderFloatControls2Features`, which is newer than `ash`.
#[repr(C)]
struct FloatControls2 {
    ty: vk::StructureType,
    next: *mut c_void,
    enabled: vk::Bool32,
}

// SAFETY: it has the layout of the Vulkan structure, which extends that one.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for FloatControls2 {}

impl Device {
    /// Opens the device with every feature that it has. The driver is loaded without Vulkan's
    /// loader, so that neither the environment nor the machine's own drivers play a part.
    fn open() -> VkResult<Self> {
        let path = external::path("tools/lib/libvulkan_lvp.so");
        // SAFETY: every driver exports this function with this signature, the library outlives its
        // use, and each structure below lives until the call that reads it returns.
        unsafe {
            let library = Library::new(path).expect("cannot load lavapipe");
            let get_instance_proc_addr = *library.get(b"vk_icdGetInstanceProcAddr").expect("not a driver");
            let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
            let application = vk::ApplicationInfo::default().api_version(vk::make_api_version(0, 1, 4, 0));
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None)?;
            let physical = instance.enumerate_physical_devices()?[0];

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let ty = vk::StructureType::from_raw(1_000_528_000);
            let mut controls = FloatControls2 { ty, next: std::ptr::null_mut(), enabled: vk::FALSE };
            let features = vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12);
            let mut features = features.push_next(&mut v13).push_next(&mut controls);
            instance.get_physical_device_features2(physical, &mut features);
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;

            let mappable = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let types = instance.get_physical_device_memory_properties(physical).memory_types;
            let memory_type = types.iter().position(|ty| ty.property_flags.contains(mappable));
            let memory_type = memory_type.expect("Vulkan requires such a memory type") as u32;
            Ok(Device { _library: library, memory_type, queue: device.get_device_queue(0, 0).into(), device })
        }
    }

    fn compile(&self, words: &[u32], specs: &[(u32, Vec<u8>)], bindings: &[Binding]) -> VkResult<Pipeline> {
        let stage_flags = vk::ShaderStageFlags::COMPUTE;
        let layout = |binding: &Binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.number)
                .descriptor_type(binding.ty)
                .descriptor_count(binding.buffers.len() as u32)
                .stage_flags(stage_flags)
        };
        let bindings: Vec<_> = bindings.iter().map(layout).collect();
        let push_constants = [vk::PushConstantRange { stage_flags, offset: 0, size: 256 }];
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (id, bytes) in specs {
            let (offset, size) = (data.len() as u32, bytes.len());
            entries.push(vk::SpecializationMapEntry { constant_id: *id, offset, size });
            data.extend(bytes);
        }
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);

        let (device, mut made) = (&self.device, Pipeline::default());
        // SAFETY: each structure lives until the call that reads it returns, and the module is valid.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            made.set_layout = device.create_descriptor_set_layout(&info, None)?;
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(std::slice::from_ref(&made.set_layout))
                .push_constant_ranges(&push_constants);
            made.layout = device.create_pipeline_layout(&info, None)?;

            made.shader =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage_flags)
                .module(made.shader)
                .name(c"main")
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(made.layout);
            let created = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            made.handle = created.map_err(|(_, error)| error)?[0];
        }
        Ok(made)
    }

    fn buffer(&self, words: &[u32]) -> VkResult<Buffer> {
        let (device, size) = (&self.device, size_of_val(words) as u64);
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER
            | vk::BufferUsageFlags::UNIFORM_BUFFER
            | vk::BufferUsageFlags::TRANSFER_DST;
        // SAFETY: the mapping is aligned and at least `size` long.
        unsafe {
            let handle =
                device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None)?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(device.get_buffer_memory_requirements(handle).size)
                .memory_type_index(self.memory_type);
            let memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u32>();
            mapped.copy_from_nonoverlapping(words.as_ptr(), words.len());
            let info =
                vk::BufferViewCreateInfo::default().buffer(handle).format(vk::Format::R32_UINT).range(size);
            let view = device.create_buffer_view(&info, None)?;
            Ok(Buffer { handle, view, memory, words: std::ptr::slice_from_raw_parts(mapped, words.len()) })
        }
    }

    /// Runs `pipeline`, and gives what the first buffer then holds.
    fn dispatch(&self, pipeline: &Pipeline, bindings: &[Binding]) -> VkResult<Vec<u32>> {
        let (device, mut buffers) = (&self.device, Vec::new());
        let size =
            |it: &Binding| vk::DescriptorPoolSize { ty: it.ty, descriptor_count: it.buffers.len() as u32 };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        // SAFETY: the host leaves the mappings alone while the device works, and nothing is
        // destroyed until the device has finished.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let layouts = [pipeline.set_layout];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            for binding in bindings {
                for (element, words) in (0..).zip(&binding.buffers) {
                    let buffer = self.buffer(words)?;
                    let range = [vk::DescriptorBufferInfo {
                        buffer: buffer.handle,
                        offset: 0,
                        range: vk::WHOLE_SIZE,
                    }];
                    // The type says which of the range and the view counts.
                    let write = vk::WriteDescriptorSet::default()
                        .dst_set(set)
                        .dst_binding(binding.number)
                        .dst_array_element(element)
                        .descriptor_type(binding.ty)
                        .buffer_info(&range)
                        .texel_buffer_view(std::slice::from_ref(&buffer.view));
                    device.update_descriptor_sets(&[write], &[]);
                    buffers.push(buffer);
                }
            }
            self.submit(|commands| {
                let compute = vk::PipelineBindPoint::COMPUTE;
                device.cmd_bind_pipeline(commands, compute, pipeline.handle);
                device.cmd_bind_descriptor_sets(commands, compute, pipeline.layout, 0, &[set], &[]);
                device.cmd_dispatch(commands, 1, 1, 1);
            })?;
            device.destroy_descriptor_pool(pool, None);
            Ok((*buffers[0].words).to_vec())
        }
    }

    /// Runs the commands that `record` gives, and waits until the host can see what they wrote.
    fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let device = &self.device;
        // SAFETY: the handles are live, the queue is locked, and the fence is awaited before the end.
        unsafe {
            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            record(commands);
            let barrier = vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::HOST_READ);
            let (from, to) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
            device.cmd_pipeline_barrier(
                commands,
                from,
                to,
                vk::DependencyFlags::empty(),
                &[barrier],
                &[],
                &[],
            );
            device.end_command_buffer(commands)?;

            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            device.queue_submit(*self.queue.lock().unwrap(), &[batch], fence)?;
            device.wait_for_fences(&[fence], true, PATIENCE)?;
            device.destroy_fence(fence, None);
            device.destroy_command_pool(pool, None);
        }
        Ok(())
    }
}
