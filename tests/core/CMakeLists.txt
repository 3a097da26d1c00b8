# The core without a face: PEs that are threads of the test, and properties of its pure parts.

sundog_add_test(core_threads_test LABEL threads
  SOURCES collectives_test.cpp exchange.cpp gpu_protocol_test.cpp links_test.cpp pes.cpp
          worlds_test.cpp
  LIBRARIES sundog)

sundog_add_test(core_properties_test
  SOURCES allocator_test.cpp arithmetic_test.cpp encoding_test.cpp
  LIBRARIES sundog rapidcheck)
# The model of the reductions must round each product, on any processor.
target_compile_options(core_properties_test PRIVATE -ffp-contract=off)
