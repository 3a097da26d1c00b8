# Language level, warnings and sanitizers for Sundog's own code.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most of a source's time goes into its headers, in the compiler and in clang-tidy. So names that are
# private to a file must differ within a target. A source with options of its own stays apart.
set(CMAKE_UNITY_BUILD ${SUNDOG_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(SUNDOG_WARNINGS -Wall -Wextra -Wshadow)
if(SUNDOG_WERROR)
  list(APPEND SUNDOG_WARNINGS -Werror)
endif()
add_compile_options(${SUNDOG_WARNINGS} -fno-semantic-interposition)

set(SUNDOG_SANITIZER_FLAGS "")
if(SUNDOG_SANITIZE)
  set(SUNDOG_SANITIZER_FLAGS
      -fsanitize=${SUNDOG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${SUNDOG_SANITIZER_FLAGS})
  add_link_options(${SUNDOG_SANITIZER_FLAGS})
  # ThreadSanitizer does not model fences. Only fence and quiet use them, not what it checks.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
