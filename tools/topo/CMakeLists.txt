# Statically where that can be had, so that a tree runs on hosts without pugixml.
find_path(SUNDOG_PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_library(SUNDOG_PUGIXML NAMES libpugixml.a pugixml REQUIRED)

add_library(sundog_tools_topo STATIC
  discovery.cpp hwloc_xml.cpp json.cpp matrix.cpp matrix_text.cpp nccl_xml.cpp picture.cpp
  reading.cpp text.cpp this_machine.cpp topo.cpp xml_file.cpp)
target_include_directories(sundog_tools_topo SYSTEM PRIVATE ${SUNDOG_PUGIXML_INCLUDE})
target_link_libraries(sundog_tools_topo PUBLIC sundog_tools_common sundog_topo
                                        PRIVATE PkgConfig::hwloc ${SUNDOG_PUGIXML})
# Real files are a few kilobytes, so optimising would take longer than it saves.
target_compile_options(sundog_tools_topo PRIVATE -O0)
