#include "preloaded_grids.cuh"

__global__ void second(ncclDevComm comm) { meet_other_devices(comm); }
