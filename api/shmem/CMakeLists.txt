sundog_add_face(sundog_shmem sundog_shmem call.cpp environment.cpp job.cpp symbols.cpp)
set_target_properties(sundog_shmem PROPERTIES SOVERSION 1)
