sundog_add_face(sundog_shmem sundog_shmem
  active_sets.cpp call.cpp collectives.cpp contexts.cpp environment.cpp job.cpp lock.cpp symbols.cpp)
set_target_properties(sundog_shmem PROPERTIES SOVERSION 1)

# Its calls are flattened, and would take in whatever else the file defined.
set_source_files_properties(symbols.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Instrumenting each inlined copy of the verbs takes minutes, and checks nothing more.
if(SUNDOG_SANITIZE)
  set_source_files_properties(symbols.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
