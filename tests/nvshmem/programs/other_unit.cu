#include "greeting.cuh"

void greet_from_other_unit(int* slot, int value) {
  greet_right<<<1, 1>>>(slot, value);
  cudaDeviceSynchronize();  // a library has its own copy of the CUDA runtime
}
