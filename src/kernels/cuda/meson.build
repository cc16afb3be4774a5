# Machine code for the chosen architectures, or else for the GPUs that are here, or else for the H100.
# Any other GPU makes its own from PTX: from 7.5 on, and from 9.0 on with clusters.
architectures = get_option('gpu_architectures')
smi = find_program('nvidia-smi', required: false)
if architectures.length() == 0 and smi.found()
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  present = run_command(smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
  foreach architecture : present.stdout().replace('.', '').split()
    if 'sm_' + architecture in known and architecture not in architectures
      architectures += architecture
    endif
  endforeach
endif
cuda_args = ['-std=c++17', '-Xcompiler=-fvisibility=hidden', '-gencode=arch=compute_75,code=compute_75',
             '-gencode=arch=compute_90,code=compute_90']
foreach architecture : architectures.length() > 0 ? architectures : ['90']
  cuda_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach

cuda_root = fs.parent(fs.parent(nvcc.full_path()))
cuda_headers = []
cuda_folders = []
targets = cuda_root / 'targets'
foreach root : [cuda_root, targets / host_machine.cpu_family() + '-linux', targets / 'sbsa-linux', '/usr/local/cuda']
  if cuda_headers.length() == 0 and fs.exists(root / 'include' / 'cuda_runtime_api.h')
    cuda_headers = ['-isystem', root / 'include']
    cuda_folders = [root / 'lib64', root / 'lib']
  endif
endforeach
cudart_dep = declare_dependency(
  compile_args: cuda_headers,
  dependencies: [
    cc.find_library('cudart_static', dirs: cuda_folders),
    cc.find_library('dl', required: false),
    cc.find_library('rt', required: false),
    cc.find_library('stdc++'),
    dependency('threads'),
  ],
)
library_deps += cudart_dep
library_args += '-DKRY_CUDA_ROOT="@0@"'.format(cuda_root)
library_sources += files(
  'backend.c', 'launch/algebra.c', 'launch/chain.c', 'launch/libraries.c', 'launch/nccl.c',
  'launch/plan.c', 'launch/read_once.c', 'launch/reorder.c',
  'launch/resident.c', 'launch/shapes.c', 'launch/stepwise.c',
  'launch/vendor.c', 'setup/renumber.c', 'setup/setup.c',
  'device/caller.c', 'device/ferry.c',
  'device/memory.c', 'device/runtime.c',
)

# Meson does not learn which headers a .cu file includes, and would leave stale kernels behind a
# changed struct. So nvcc is called directly.
compile_cuda = [
  nvcc, cuda_args, '-O3', '-Xcompiler=-fPIC', get_option('werror') ? ['-Werror=all-warnings'] : [],
  get_option('debug') ? ['-lineinfo'] : [],
  '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src',
  '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
]
cuda_units = {'cub': ['setup/cub.cu', []], 'maps': ['setup/maps.cu', []], 'pack': ['setup/pack.cu', []],
              'cells': ['setup/cells.cu', []], 'chain': ['products/chain.cu', []]}
foreach name, number : scalar_types
  defines = ['-DKRY_TYPE=@0@'.format(number), '-DKRY_NAMESPACE=in_' + name,
             '-DKRY_TABLE=kry_kernels_' + name]
  cuda_units += {'steps_' + name: ['products/steps.cu', defines]}
endforeach
foreach name, unit : cuda_units
  library_sources += custom_target('cuda_' + name,
    input: unit[0],
    output: 'cuda_' + name + '.o',
    depfile: 'cuda_' + name + '.d',
    command: compile_cuda + unit[1],
  )
endforeach
