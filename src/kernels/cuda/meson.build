# Machine code for the chosen architectures, and PTX from which any GPU from 7.5 on makes its own.
cuda_args = ['-std=c++17', '-Xcompiler=-fvisibility=hidden', '-gencode=arch=compute_75,code=compute_75']
foreach architecture : get_option('gpu_architectures')
  cuda_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach

cuda_root = fs.parent(fs.parent(nvcc.full_path()))
cuda_headers = []
cuda_folders = []
foreach root : [cuda_root, cuda_root / 'targets' / host_machine.cpu_family() + '-linux', '/usr/local/cuda']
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
library_sources += files('plan.c', 'resident.c', 'runtime.c', 'setup.c', 'stepwise.c', 'vendor.c')

library_objects += static_library('cuda_setup', 'cub.cu', 'maps.cu', 'pack.cu',
  cuda_args: cuda_args + ['-Xcompiler=-fPIC'],
  include_directories: library_includes,
  pic: true,
)
foreach name, number : scalar_types
  library_objects += static_library('cuda_' + name, 'steps.cu',
    cuda_args: cuda_args + ['-Xcompiler=-fPIC', '-DKRY_TYPE=@0@'.format(number),
                            '-DKRY_NAMESPACE=in_' + name, '-DKRY_TABLE=kry_kernels_' + name],
    include_directories: library_includes,
    pic: true,
  )
endforeach
