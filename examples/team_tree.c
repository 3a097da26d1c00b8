// A tree of nested teams: the world is halved again and again, and each team sums its members'
// numbers. Teams with no PE in common never wait for each other.
//
//   sundog cc team_tree.c -o team_tree && sundog run -n 7 ./team_tree
#include <nvshmem.h>
#include <stdio.h>

// Sums over `team`, which should hold PEs `first` to `last`, then over this PE's half of it, and so
// on down. `scratch` is two symmetric ints. Returns the number of wrong sums.
static int descend(nvshmem_team_t team, int first, int last, int* scratch) {
  int* mine = &scratch[0];
  int* sum = &scratch[1];
  *mine = nvshmem_my_pe();
  nvshmem_int_sum_reduce(team, sum, mine, 1);

  const int size = nvshmem_team_n_pes(team);
  int wrong = *sum != (first + last) * (last - first + 1) / 2;
  if (nvshmem_team_my_pe(team) == 0 || wrong) {
    printf("PEs %d to %d sum to %d%s\n", first, last, *sum, wrong ? ", which is wrong" : "");
  }
  if (size == 1) return wrong;

  // Every member of the parent takes part in both splits, and is given NVSHMEM_TEAM_INVALID for the
  // half that it is not in. Start, stride and size count in the parent's ranks, not the world's.
  const int half = size / 2;
  nvshmem_team_t low;
  nvshmem_team_t high;
  if (nvshmem_team_split_strided(team, 0, 1, half, NULL, 0, &low) != 0 ||
      nvshmem_team_split_strided(team, half, 1, size - half, NULL, 0, &high) != 0) {
    return wrong + 1;
  }
  if (low != NVSHMEM_TEAM_INVALID) {
    wrong += descend(low, first, first + half - 1, scratch);
    nvshmem_team_destroy(low);
  } else {
    wrong += descend(high, first + half, last, scratch);
    nvshmem_team_destroy(high);
  }
  return wrong;
}

int main(void) {
  nvshmem_init();
  int* scratch = nvshmem_malloc(2 * sizeof(int));
  const int wrong = descend(NVSHMEM_TEAM_WORLD, 0, nvshmem_n_pes() - 1, scratch);
  nvshmem_free(scratch);
  nvshmem_finalize();
  return wrong == 0 ? 0 : 1;
}
