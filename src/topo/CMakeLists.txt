add_library(sundog_topo STATIC
  analysis.cpp bandwidth.cpp ids.cpp inventory.cpp link.cpp nvml.cpp placement.cpp ring.cpp
  survey.cpp)
target_link_libraries(sundog_topo PUBLIC sundog_base)
# Only the search for a ring has a loop that is worth optimising, and this is enough for it.
target_compile_options(sundog_topo PRIVATE -Og)
