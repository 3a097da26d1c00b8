add_library(sundog_base STATIC
  cancellation.cpp code_addresses.cpp error.cpp log.cpp not_inherited.cpp outside_events.cpp
  settings.cpp threads.cpp)
target_include_directories(sundog_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(sundog_base PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
