// usage: PROGRAM CASE racy|cured LATE_PE
//
// Each case has a race, which the code under `cured` mends. The tests read these sources: a case
// starts at the comment with its name, and its report must name just the lines that say "races".
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int my_pe;
static bool cured;

// A verdict must not depend on who comes first.
static void take_arguments(char** argv) {
  cured = strcmp(argv[2], "cured") == 0;
  if (my_pe == atoi(argv[3])) usleep(5000);
}

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) name()
