// What `sundog topo` makes of a reading.
#pragma once

#include <string>

#include "topo/analysis.h"
#include "topo/reading.h"

namespace sundog::topo {

// `ring` is gpu_ring()'s, which may take a while.
std::string as_text(const Reading& reading, const Group& ring);
std::string as_json(const Reading& reading, const Group& ring);
std::string as_svg(const Reading& reading, const Group& ring);

// Phrases that the text and the picture share.
std::string census(const Machine& machine);      // "8 GPUs and 4 NICs"
std::string provenance(const Reading& reading);  // "from hwloc's XML in dgx.xml"
std::string ring_in_words(const Machine& machine, const Group& ring);

}  // namespace sundog::topo
