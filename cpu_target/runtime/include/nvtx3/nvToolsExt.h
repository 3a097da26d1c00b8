/* NVTX's marks and ranges. As on a GPU with no profiler attached, they do nothing. */
#pragma once
#pragma GCC system_header

#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
#define NVTX_NO_PUSH_POP_TRACKING (-2)

enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };

typedef uint64_t nvtxRangeId_t;

typedef struct {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t messageType;
  union {
    const char* ascii;
  } message;
} nvtxEventAttributes_t;

/* clang-format off */
#define SUNDOG_IGNORED __attribute__((unused))
static inline void nvtxMarkA(SUNDOG_IGNORED const char* text) {}
static inline void nvtxMarkEx(SUNDOG_IGNORED const nvtxEventAttributes_t* event) {}
static inline int nvtxRangePop(void) { return NVTX_NO_PUSH_POP_TRACKING; }
static inline int nvtxRangePushA(SUNDOG_IGNORED const char* text) { return NVTX_NO_PUSH_POP_TRACKING; }
static inline int nvtxRangePushEx(SUNDOG_IGNORED const nvtxEventAttributes_t* event) { return NVTX_NO_PUSH_POP_TRACKING; }
static inline nvtxRangeId_t nvtxRangeStartA(SUNDOG_IGNORED const char* text) { return 0; }
static inline nvtxRangeId_t nvtxRangeStartEx(SUNDOG_IGNORED const nvtxEventAttributes_t* event) { return 0; }
static inline void nvtxRangeEnd(SUNDOG_IGNORED nvtxRangeId_t range) {}
#undef SUNDOG_IGNORED
/* clang-format on */

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
