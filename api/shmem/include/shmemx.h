/* The standard asks for this header even where, as here, there are no extensions. */
#pragma once

#include "shmem.h"
