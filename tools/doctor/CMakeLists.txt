add_library(sundog_doctor STATIC
  cluster.cpp copies.cpp cuda_probe.cpp doctor.cpp elf_file.cpp gpus.cpp libraries.cpp loader.cpp
  machine.cpp paste.cpp plan.cpp pytorch.cpp rules.cpp setup.cpp surroundings.cpp text.cpp
  toolchain.cpp trial.cpp version.cpp)
target_link_libraries(sundog_doctor PUBLIC sundog_tools_common)
target_compile_definitions(sundog_doctor PRIVATE
  SUNDOG_HAS_PMIX=$<BOOL:$<TARGET_PROPERTY:sundog_bootstrap,SUNDOG_HAS_PMIX>>
  SUNDOG_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
# Its time goes into waiting for other programs.
target_compile_options(sundog_doctor PRIVATE -O0)
target_link_libraries(sundog_command PRIVATE sundog_doctor)
