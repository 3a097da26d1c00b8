add_library(sundog_preload SHARED frees.cpp)
target_link_libraries(sundog_preload PRIVATE sundog ${CMAKE_DL_LIBS})
sundog_publish_library(sundog_preload)
