cmake_minimum_required(VERSION 3.18)
project(gsc_mod_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
find_package(vision_msgs REQUIRED)

file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs vision_msgs)

# rosidl has made a Python package of this name, and ament_python_install_package would collide with it.
# So the modules are installed beside the generated ones.
ament_get_python_install_dir(python_dir)
install(DIRECTORY gsc_mod_ros DESTINATION ${python_dir} PATTERN "*.pyc" EXCLUDE PATTERN "*.so" EXCLUDE)

# Each module of kernels/ is compiled into an extension, which Python imports in preference to its source.
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module)
function(add_kernel name source)  # Further arguments are passed to Cython, followed by the C file.
  set(c_file ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  add_custom_command(OUTPUT ${c_file} DEPENDS ${source} COMMAND Python3::Interpreter -m cython ${ARGN} ${c_file})
  Python3_add_library(kernel_${name} MODULE WITH_SOABI ${c_file})
  set_target_properties(kernel_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(kernel_${name} PRIVATE -O3 -fno-trapping-math -fno-math-errno -fno-signed-zeros -fwrapv -DNDEBUG)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(kernel_${name} PRIVATE -march=x86-64-v2)
  endif()
  install(TARGETS kernel_${name} DESTINATION ${python_dir}/gsc_mod_ros/kernels)
endfunction()

# From 3.1 on, Cython can put its support code into one module, which makes the build three times as fast.
execute_process(COMMAND ${Python3_EXECUTABLE} -c "import Cython; print(Cython.__version__)" OUTPUT_VARIABLE cython_version)
if(cython_version VERSION_GREATER_EQUAL 3.1)
  add_kernel(_cython_shared "" --generate-shared)
  set(cython_options --shared gsc_mod_ros.kernels._cython_shared)
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS gsc_mod_ros/kernels/[a-z]*.py)
foreach(source ${kernel_sources})
  get_filename_component(kernel ${source} NAME_WE)
  add_kernel(${kernel} ${source} ${cython_options} ${source} -o)
endforeach()

install(PROGRAMS scripts/event_detector scripts/flow_detector scripts/track_fusion scripts/player
  DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/gsc-mod DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "*.pyc" EXCLUDE)

if(BUILD_TESTING)
  # The suite must import the installed package, which has the kernels and messages. So its import path is a
  # directory with links to the other modules that it needs, instead of the source tree.
  set(test_directory ${CMAKE_CURRENT_BINARY_DIR}/test_modules)
  file(MAKE_DIRECTORY ${test_directory})
  foreach(module benchmarks examples tools)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${test_directory}/${module} SYMBOLIC)
  endforeach()
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(suite test TIMEOUT 3600 WORKING_DIRECTORY ${test_directory}
    ENV "PYTEST_ADDOPTS=-o pythonpath=${test_directory}")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
