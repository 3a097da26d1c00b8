/* The place of the header before OpenSHMEM 1.1. */
#pragma once

#include "../shmemx.h"
