#pragma once

namespace sundog::test {

// A mock of NVIDIA's MPS control program. It logs requests to $MOCK/requests, and its daemon's id
// and folder to files beside that. Its server's status is whatever its log holds.
constexpr const char* kMockMpsControl = R"sh(#!/bin/sh
control=$CUDA_MPS_PIPE_DIRECTORY/control
request=${1:-$(cat)}
echo "$request" >>"$MOCK/requests"
case $request,$FAULT in
  -d,refuses) echo "no driver" >&2; exit 1 ;;
  -d,*)
    setsid sleep 600 &
    echo $! >"$MOCK/daemon"
    printf %s "${CUDA_MPS_PIPE_DIRECTORY%/*}" >"$MOCK/folder"
    printf %s "${CUDA_VISIBLE_DEVICES-all}" >"$MOCK/devices"
    echo $! >"$control" ;;
  quit,hangs) exec sleep 600 ;;
  quit,*) kill "$(cat "$control")" ;;
  get_server_list,stale) exit 1 ;;
  get_server_list,*) echo 77 ;;
  "get_server_status 77",*) cat "$CUDA_MPS_LOG_DIRECTORY/server.log" ;;
esac
)sh";

}  // namespace sundog::test
