# The core without a face: PEs that are threads of the test, and properties of its pure parts.

sundog_add_test(core_threads_test LABEL threads
  SOURCES collectives_test.cpp exchange.cpp gpu_protocol_test.cpp staging_test.cpp pes.cpp
          ring_test.cpp host_scratch_pool_test.cpp worlds_test.cpp
  LIBRARIES sundog)
# The protocols are in headers, and a missing ordering shows only once they are optimised.
if(SUNDOG_SANITIZE)
  target_compile_options(core_threads_test PRIVATE -Og)
else()
  target_compile_options(core_threads_test PRIVATE -O2)
endif()

sundog_add_test(core_properties_test
  SOURCES allocator_test.cpp arithmetic_test.cpp copy_test.cpp encoding_test.cpp select_test.cpp
  LIBRARIES sundog rapidcheck)
# The model of the reductions must round each product, on any processor.
target_compile_options(core_properties_test PRIVATE -ffp-contract=off)
