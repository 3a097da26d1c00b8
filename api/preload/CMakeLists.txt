add_library(sundog_preload SHARED frees.cpp hint.cpp)
target_include_directories(sundog_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(sundog_preload PRIVATE sundog ${CMAKE_DL_LIBS})
sundog_publish_library(sundog_preload)
