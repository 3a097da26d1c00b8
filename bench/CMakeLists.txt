# The benchmarks that call below the faces. The others are built with `sundog cc`.
add_executable(check_cost EXCLUDE_FROM_ALL check_cost.cpp)
target_link_libraries(check_cost PRIVATE sundog)
